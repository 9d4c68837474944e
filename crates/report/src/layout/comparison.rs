//! Variants side by side.

use std::cmp::Ordering;

use rollcast_study::{Forecast, HEADLINE, Variant, contenders, winners};

use super::{causes, caveats, checks, findings, key, mean, with_headline_columns};
use crate::document::{Document, Table, Tone, Toned};
use crate::units::percent;
use crate::words::{series, several, title};

/// What a variant may pay for having less downtime.
const PRICES: [&str; 8] = [
    "lost_messages",
    "failed_sends",
    "max_outage_seconds",
    "max_delay_seconds",
    "overload_seconds",
    "duplicates",
    "rollout_seconds",
    "extra_pod_seconds",
];

pub(super) fn lay_out(document: &mut Document, forecast: &Forecast) {
    let (variants, best) = (&forecast.variants, winners(&forecast.variants));
    document.verdict(verdict(forecast, &best));
    scoreboard(document, forecast, &best);
    caveats::troubles(document, forecast);
    causes::by_variant(document, variants);
    findings::by_variant(document, forecast);
    checks::section(document, forecast, false);
}

pub(super) fn scoreboard(document: &mut Document, forecast: &Forecast, best: &[&Variant]) {
    let (variants, base) = (&forecast.variants, &forecast.variants[0]);
    let name = |variant: &Variant| {
        let wins = best.iter().any(|winner| winner.name == variant.name);
        (if wins { Tone::Good } else { Tone::Plain }).of(&variant.name)
    };
    let against = if base.name.len() <= 10 {
        format!("against {}", base.name)
    } else {
        "against the first".into()
    };
    let changes = variants[1..].iter().map(|variant| change(variant, base, forecast.runs));
    let table = Table::default()
        .words("variant", variants.iter().map(name))
        .figures("mean downtime", variants.iter().map(|variant| mean(variant, HEADLINE)))
        .words(&against, [Toned::default()].into_iter().chain(changes));
    document.table(with_headline_columns(table, forecast));
    let paired =
        if variants.len() > 1 { "± is the 95% interval of the paired difference." } else { "" };
    document.text(key(forecast, paired));
}

/// The difference in downtime from `base`, and whether it exceeds noise.
fn change(variant: &Variant, base: &Variant, runs: u32) -> Toned {
    let (Some(difference), Some(from)) = (variant.differences.get(HEADLINE), base.mean(HEADLINE))
    else {
        return Toned::default();
    };
    // A stuck rollout stops hurting, so its downtime says little.
    match variant.mean("completed").partial_cmp(&base.mean("completed")) {
        Some(Ordering::Greater) => return Tone::Good.of("completes more"),
        Some(Ordering::Less) => return Tone::Bad.of("completes less"),
        _ if variant.stuck_share() == 1.0 => return Tone::Bad.of("stuck too"),
        _ => {}
    }
    let (relative, margin) =
        (difference.mean / from, (difference.ci95[1] - difference.mean) / from);
    let size = match relative {
        _ if difference.ci95 == [0.0, 0.0] => return Tone::Quiet.of("same"),
        _ if from == 0.0 => format!("+{}", mean(variant, HEADLINE)),
        2.0.. => format!("{:.1}x ±{margin:.1}", relative + 1.0),
        _ => format!("{:+.0}% ±{:.0}", relative * 100.0, margin * 100.0),
    };
    match difference.mean < 0.0 {
        _ if runs < 2 => {
            Tone::Quiet.of(format!("{} in one run", size.split(' ').next().unwrap_or("")))
        }
        _ if !difference.exceeds_noise() => Tone::Quiet.of(format!("{size} noise")),
        _ if variant.has_rollout() != base.has_rollout() => size.into(),
        true if variant.mean("settled") < base.mean("settled") => {
            format!("{size} unsettled").into()
        }
        true => Tone::Good.of(format!("{size} better")),
        false => Tone::Bad.of(format!("{size} worse")),
    }
}

fn verdict(forecast: &Forecast, best: &[&Variant]) -> Toned {
    let (variants, contenders) = (&forecast.variants, contenders(&forecast.variants));
    let Some(&winner) = best.first() else {
        return Tone::Bad.of("No variant completes the rollout.");
    };
    let is_among =
        |list: &[&Variant], variant: &Variant| list.iter().any(|v| v.name == variant.name);
    let mut losers = contenders.iter().copied().filter(|variant| !is_among(best, variant));
    let rival = losers.clone().find(|variant| variant.name == variants[0].name).or(losers.next());

    let (names, downtime) = (names(best), downtime(best));
    let mut sentences = vec![match (rival, best.len()) {
        (None, 1) => format!("{names} has {downtime} of downtime."),
        (None, _) => format!("No variant differs by more than noise: {downtime} of downtime."),
        (Some(rival), 1) => {
            let lead = if forecast.runs == 1 { "In this one run, " } else { "" };
            format!("{lead}{names} is best, with {downtime} of downtime{}.", margin(best, rival))
        }
        (Some(rival), _) => format!(
            "{names} are best, within noise of each other, with {downtime} of downtime{}.",
            margin(best, rival)
        ),
    }];
    let prices = rival.map(|rival| prices(winner, rival).join("; ")).filter(|p| !p.is_empty());
    sentences.extend(prices.map(|prices| match best.len() {
        1 => format!("Its price, on average: {prices}."),
        _ => format!("The price of {}, on average: {prices}.", winner.name),
    }));
    let failed = forecast.checks.iter().filter(|c| !c.passed && c.variant == winner.name).count();
    if failed > 0 && rival.is_some() {
        sentences.push(format!("Yet {} fails {}.", winner.name, several(failed, "check")));
    }
    let idle: Vec<&String> =
        variants.iter().filter(|v| !is_among(&contenders, v)).map(|v| &v.name).collect();
    if !idle.is_empty() {
        sentences.push(format!("Not ranked, for want of a rollout: {}.", series(idle)));
    }
    (if rival.is_some() && failed == 0 { Tone::Good } else { Tone::Plain }).of(sentences.join(" "))
}

fn names(best: &[&Variant]) -> String {
    match best.len() {
        ..=4 => series(best.iter().map(|variant| &variant.name)),
        count => format!("{} and {} others", best[0].name, count - 1),
    }
}

/// With few runs, noise can hide a wide spread among the `best`.
fn downtime(best: &[&Variant]) -> String {
    match [best[0], best[best.len() - 1]].map(|variant| mean(variant, HEADLINE)) {
        [only, _] if best.len() == 1 => only,
        [least, most] if least == most => format!("about {least}"),
        [least, most] => format!("{least} to {most}"),
    }
}

/// What sets the `best` above `rival`.
fn margin(best: &[&Variant], rival: &Variant) -> String {
    let (winner, name) = (best[0], &rival.name);
    let of_winner = if best.len() > 1 { format!("; {} has", winner.name) } else { ":".to_owned() };
    match (winner.mean(HEADLINE), rival.mean(HEADLINE)) {
        _ if rival.stuck_share() == 1.0 => format!("; {name} never completes"),
        _ if rival.stuck_share() > winner.stuck_share() => {
            format!("; {name} completes in only {} of runs", mean(rival, "completed"))
        }
        (Some(own), Some(other)) if own < other => {
            format!("{of_winner} {} less than {name}", percent(1.0 - own / other))
        }
        _ => format!("; {name} settles in only {} of runs", mean(rival, "settled")),
    }
}

fn prices(winner: &Variant, rival: &Variant) -> Vec<String> {
    // A rollout that never ends has not paid its own price yet.
    if rival.stuck_share() > winner.stuck_share() {
        return Vec::new();
    }
    let paid = |metric: &&str| {
        let worse = winner.difference_from(rival, metric).filter(|d| d.exceeds_noise());
        worse.zip(rival.mean(metric)).is_some_and(|(difference, from)| difference.mean > 0.1 * from)
    };
    PRICES
        .into_iter()
        .filter(paid)
        .map(|m| format!("{} {} against {}", title(m), mean(winner, m), mean(rival, m)))
        .collect()
}
