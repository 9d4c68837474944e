//! Variants side by side.

use std::cmp::Ordering;

use rollcast_study::{Forecast, HEADLINE, Variant, ranking, winners};

use super::{DOWNTIME_NOTE, mean, sections, with_headline_columns};
use crate::document::{Document, Table, Tone, Toned};
use crate::units::{percent, series, title};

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
    document.verdict(verdict(variants, &best));
    scoreboard(document, forecast, &best);
    sections::unfinished(document, forecast);
    sections::causes_by_variant(document, variants);
    sections::findings_by_variant(document, variants);
    sections::check_table(document, forecast, false);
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
    document.table(with_headline_columns(table, variants));
    document.text(Tone::Quiet.of(format!(
        "{DOWNTIME_NOTE} One run in 20 is worse than p95. ± is the 95% interval of the paired \
         difference."
    )));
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
        true if variant.mean("settled") < base.mean("settled") => {
            format!("{size} unsettled").into()
        }
        true => Tone::Good.of(format!("{size} better")),
        false => Tone::Bad.of(format!("{size} worse")),
    }
}

fn verdict(variants: &[Variant], best: &[&Variant]) -> Toned {
    let (base, Some(&winner)) = (&variants[0], best.first()) else {
        return Tone::Bad.of("No variant completes the rollout.");
    };
    let downtime = mean(winner, HEADLINE);
    if best.len() == variants.len() {
        // With few runs, noise can hide a wide spread.
        let most = mean(best[best.len() - 1], HEADLINE);
        let spread = if most == downtime {
            format!("about {downtime}")
        } else {
            format!("{downtime} to {most}")
        };
        return format!("No variant differs by more than noise: {spread} of downtime.").into();
    }
    let names = series(best.iter().map(|variant| &variant.name));
    let lead = match best.len() {
        1 => format!("{names} is best, with {downtime} of downtime"),
        _ => format!(
            "{names} are best, within noise of each other, with about {downtime} of downtime"
        ),
    };
    let is_best = |variant: &Variant| best.iter().any(|winner| winner.name == variant.name);
    let runner_up = ranking(variants).into_iter().find(|variant| !is_best(variant));
    let rival = runner_up.filter(|_| is_best(base)).unwrap_or(base);
    let price = match (prices(winner, rival).join("; "), best.len()) {
        (prices, _) if prices.is_empty() || rival.mean("completed") < winner.mean("completed") => {
            String::new()
        }
        (prices, 1) => format!(" Its price, on average: {prices}."),
        (prices, _) => format!(" The price of {}, on average: {prices}.", winner.name),
    };
    Tone::Good.of(format!("{lead}{}.{price}", margin(winner, rival)))
}

fn margin(winner: &Variant, rival: &Variant) -> String {
    let name = &rival.name;
    match (winner.mean(HEADLINE), rival.mean(HEADLINE)) {
        _ if rival.mean("completed") == Some(0.0) => format!("; {name} never completes"),
        _ if rival.mean("completed") < winner.mean("completed") => {
            format!("; {name} completes in only {} of runs", mean(rival, "completed"))
        }
        (Some(own), Some(other)) if own < other => {
            format!(": {} less than {name}", percent(1.0 - own / other))
        }
        _ => format!("; {name} settles in only {} of runs", mean(rival, "settled")),
    }
}

fn prices(winner: &Variant, rival: &Variant) -> Vec<String> {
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
