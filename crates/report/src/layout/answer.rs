//! What a reviewer needs in ten seconds: the decision, what clients feel, the window to book, the
//! change that helps most, and what was simulated.

use crate::shell::quote;
use rollcast_ledger::{Metric, Role};
use rollcast_scenario::BASE;
use rollcast_study::{Decision, Forecast, HEADLINE, Variant};

use super::sweep::point;
use crate::document::{Answer, Depth, Facts, Tone, Toned};
use crate::measures::{by_variant, is_sweep, lead};
use crate::units::{Unit, amount, amounts, percent};
use crate::words::{
    Nouns, capitalised, decision, effects, joined, label, prose, series, settings, several, shorten,
};

pub(super) fn of(forecast: &Forecast, depth: Depth) -> Answer {
    let mut answer = Answer { summary: summary(forecast).into(), ..Answer::default() };
    let Some(lead) = lead(forecast).filter(|_| forecast.shard.is_none()) else { return answer };
    answer.badge = badge(forecast, lead);
    let facts = &mut answer.facts;
    doubts(facts, forecast, lead, depth);
    // Where nothing is chosen, the figures of a sweep's first point would mislead.
    let chosen = forecast.verdict.as_ref().is_some_and(|verdict| !verdict.best.is_empty());
    if chosen || !is_sweep(forecast) {
        outlook(facts, forecast, lead);
    }
    if forecast.tuning.is_none() && forecast.plan.is_none() && !is_sweep(forecast) {
        facts.add("Helps most", helps_most(forecast, lead, depth));
    }
    scope(facts, lead);
    answer
}

/// The judge calls the base by its name, and every table by what it does.
fn with_labels(forecast: &Forecast, text: &str) -> String {
    let Some(base) = forecast.variant(BASE) else { return text.to_owned() };
    let word = |word: &str| match word.strip_prefix(BASE) {
        Some(rest) if rest.trim_matches([' ', ',', '.', ':']).is_empty() => {
            format!("{}{rest}", label(base))
        }
        _ => word.to_owned(),
    };
    text.split_inclusive(' ').map(word).collect()
}

fn summary(forecast: &Forecast) -> String {
    match (&forecast.verdict, &forecast.shard) {
        (Some(verdict), _) => with_labels(forecast, &verdict.summary),
        (None, Some(shard)) => format!("This is shard {} of {}.", shard.index, shard.count),
        (None, None) => format!(
            "This result of rollcast {} has scores, but no verdict. Run it again to get one.",
            forecast.tool_version
        ),
    }
}

/// Tuned or planned settings are only as safe as the worst rollout that has them.
fn badge(forecast: &Forecast, lead: &Variant) -> Toned {
    let worst = |variants: &[Variant]| variants.iter().filter_map(|v| v.decision).max();
    let is_choice = forecast.variants.len() > 1 && lead.decision != Some(Decision::NoGo);
    let is_named = summary(forecast).starts_with(&format!("{} is ", label(lead)));
    let (decided, subject) = match &forecast.variants[..] {
        [_, planned @ ..] if forecast.plan.is_some() && !planned.is_empty() => {
            (worst(planned), None)
        }
        all if forecast.tuning.is_some() => (worst(all), None),
        _ if is_sweep(forecast) && is_choice => {
            (lead.decision, Some(format!("at {}", point(forecast, lead))))
        }
        _ => (
            lead.decision,
            (is_choice && !is_named).then(|| format!("for {}", shorten(label(lead)))),
        ),
    };
    let Toned { text, tone } = decision(decided);
    tone.of(prose([text.to_uppercase(), subject.filter(|_| decided.is_some()).unwrap_or_default()]))
}

/// Why the answer is no plain go, why other variants are not, and what the answer turns on.
fn doubts(facts: &mut Facts, forecast: &Forecast, lead: &Variant, depth: Depth) {
    let summary = summary(forecast).to_lowercase();
    let reasons = |variant: &Variant| {
        prose(
            variant
                .reasons
                .iter()
                .filter(|reason| !summary.contains(&reason.to_lowercase()))
                .take(depth.limit(2)),
        )
    };
    if !is_sweep(forecast) || lead.decision != Some(Decision::NoGo) {
        facts.add("Why", decision(lead.decision).tone.of(reasons(lead)));
    }
    let others = forecast.variants.iter().filter(|v| v.name != lead.name && !is_sweep(forecast));
    for other in others.filter(|other| !other.reasons.is_empty()).take(depth.limit(1).min(8)) {
        let Toned { text, tone } = decision(other.decision);
        let why = prose(other.reasons.iter().take(depth.limit(1)));
        facts.add(&capitalised(&text), tone.of(format!("{}: {why}", label(other))));
    }
    if forecast.verdict.is_none() {
        troubles(facts, forecast);
    }
    let caveats = forecast.verdict.iter().flat_map(|verdict| &verdict.caveats);
    facts.add("Bear in mind", Tone::Caution.of(prose(caveats)));
}

/// What the runs that got stuck were waiting for, where no judge's reasons say so.
pub(crate) fn troubles(facts: &mut Facts, forecast: &Forecast) {
    let stuck = by_variant(forecast).filter_map(|all| all.iter().find(|v| v.stuck_share() > 0.0));
    for variant in stuck.take(8) {
        let place = variant.point.map(|_| format!(" at {}", point(forecast, variant)));
        let share =
            (forecast.runs > 1).then(|| format!(" in {} of runs", percent(variant.stuck_share())));
        let reason = variant.waiting_for.keys().next().map_or("the rollout", String::as_str);
        let (name, place, share) =
            (label(variant), place.unwrap_or_default(), share.unwrap_or_default());
        facts.add("Stuck", Tone::Bad.of(format!("{name}{place}{share}: it waits for {reason}.")));
    }
}

/// What clients feel with `variant`, and how long to book for it.
pub(super) fn outlook(facts: &mut Facts, forecast: &Forecast, variant: &Variant) {
    facts.add("Clients feel", felt(forecast, variant));
    facts.add("Window", window(variant, forecast.runs));
}

fn felt(forecast: &Forecast, variant: &Variant) -> String {
    let bad = |metric: Metric| variant.metrics.get(metric.name()).map(|summary| summary.p95);
    let downtime = variant.mean(HEADLINE).map(|mean| match mean {
        0.0 => "No downtime.".to_owned(),
        _ => format!("As much downtime as if all traffic stopped for {}.", amount(HEADLINE, mean)),
    });
    let waits = [Metric::MaxOutageSeconds, Metric::MaxDelaySeconds].map(|m| bad(m).unwrap_or(0.0));
    let [outage, delay] = amounts(HEADLINE, waits);
    let unit = Nouns::of(forecast).unit;
    let worst = [format!("a {unit} is cut off for {outage}"), format!("a message waits {delay}")];
    let worst =
        series(worst.iter().zip(waits).filter(|(_, wait)| *wait > 0.0).map(|(text, _)| text));
    let worst = match forecast.runs {
        _ if worst.is_empty() => worst,
        1 => format!("At worst {worst}."),
        _ => format!("In a bad run, {worst}."),
    };
    let whose = match forecast.variants.len() > 1 && !is_sweep(forecast) {
        true => format!("With {}:", label(variant)),
        false => String::new(),
    };
    let mut downtime = downtime.unwrap_or_default();
    if let Some(first) = downtime.get_mut(..1).filter(|_| !whose.is_empty()) {
        first.make_ascii_lowercase();
    }
    prose([whose, downtime, worst, counted_harms(variant, forecast.runs)])
}

/// "On average 12 failed sends. No lost messages or duplicates."
fn counted_harms(variant: &Variant, runs: u32) -> String {
    let is_counted = |metric: &&Metric| {
        matches!(metric.role(), Role::Loss | Role::FailedSends | Role::Duplicates)
    };
    let mut means: Vec<(Metric, f64)> = (Metric::ALL.iter().filter(is_counted))
        .filter_map(|metric| Some((*metric, variant.mean(metric.name())?)))
        .collect();
    means.sort_by_key(|(metric, _)| metric.role());
    let (some, mut none): (Vec<_>, Vec<_>) = means.into_iter().partition(|(_, mean)| *mean > 0.0);
    none.retain(|(metric, _)| some.iter().all(|(other, _)| other.role() != metric.role()));
    none.dedup_by_key(|(metric, _)| metric.role());

    let some =
        series(some.iter().map(|(m, mean)| format!("{} {}", amount(m.name(), *mean), m.title())));
    let none = joined(none.iter().map(|(metric, _)| metric.title()), "or");
    let lead = if runs > 1 { "Expect" } else { "There are" };
    let some = (!some.is_empty()).then(|| format!("{lead} {some}."));
    prose(some.into_iter().chain((!none.is_empty()).then(|| format!("No {none}."))))
}

fn window(variant: &Variant, runs: u32) -> String {
    let Some(usual) = variant.mean(Metric::RolloutSeconds.name()).filter(|mean| *mean > 0.0) else {
        return String::new();
    };
    let Some(window) = variant.window_seconds else {
        return match variant.decision {
            _ if variant.stuck_share() > 0.0 => {
                "None is safe to book: it can get stuck.".to_owned()
            }
            Some(_) => format!(
                "The rollout takes {}, but the cluster may not settle after it.",
                amount(HEADLINE, usual)
            ),
            None => format!("The rollout takes {}.", amount(HEADLINE, usual)),
        };
    };
    let minutes = 60.0 * (window / 60.0).ceil();
    let unit = Unit::of_time([minutes.max(120.0)]);
    let (window, usual) = (
        unit.spell(minutes),
        if usual < 60.0 { amount(HEADLINE, usual) } else { unit.spell(usual) },
    );
    match runs {
        1 => format!("Book {window}: the rollout takes {usual}, and then the cluster settles."),
        _ => format!(
            "Book {window}, for a bad run to end and settle. The rollout usually takes {usual}."
        ),
    }
}

fn helps_most(forecast: &Forecast, lead: &Variant, depth: Depth) -> String {
    let most = if depth == Depth::Brief { 1 } else { 2 };
    if !lead.gains.is_empty() {
        let change = match settings(&lead.changes) {
            changes if changes.is_empty() || changes.len() > 90 => format!("Use {}.", label(lead)),
            changes => format!("Set {changes}."),
        };
        return prose([change, effects(&lead.gains, &lead.costs, most)]);
    }
    match lead.findings.iter().find_map(|finding| finding.remedies.first()) {
        Some(remedy) => {
            let title = format!("{}.", remedy.title.trim_end_matches('.'));
            let when =
                if remedy.after_next_rollout { "It helps from the next rollout on." } else { "" };
            prose([&title, &effects(&remedy.gains, &remedy.costs, most), when])
        }
        None if forecast.variants.len() > 1 && !lead.findings.is_empty() => format!(
            "To simulate fixes for its {1}, use `rollcast run{0}`.",
            if lead.name == BASE {
                String::new()
            } else {
                format!(" --variant {}", quote(&lead.name))
            },
            several(lead.findings.len(), "finding")
        ),
        None => String::new(),
    }
}

/// What the runs were of, and what they were not.
pub(crate) fn scope(facts: &mut Facts, variant: &Variant) {
    let Some(simulated) = &variant.simulated else { return };
    let each = simulated
        .facts
        .iter()
        .map(|(what, fact)| format!("{what}: {}.", fact.trim_end_matches('.')));
    facts.add("Simulated", prose(each));
    if !simulated.left_out.is_empty() {
        let left_out = capitalised(&series(&simulated.left_out));
        facts.add("Left out", format!("{left_out}: taken never to fail or restart."));
    }
}
