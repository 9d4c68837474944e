//! A real rollout: what it cost, where it fell in its forecast, and which timings were off.

use rollcast_ledger::{Metric, Role};
use rollcast_study::{Forecast, HEADLINE, MeasuredTiming, OBSERVED, Observation, Variant};

use super::caveats::warnings;
use super::{causes, groups};
use crate::document::{Answer, Block, Depth, Document, Facts, Slot, Table, Tone, Toned};
use crate::units::{amount, amounts, duration};
use crate::words::{Nouns, capitalised, joined, label, prose, series, several, title};

/// What a brief report shows beside the metrics that decide between rollouts.
const DETAILS: [Metric; 5] = [
    Metric::UnavailableSeconds,
    Metric::Rebalances,
    Metric::LeaderMoves,
    Metric::ForcedKills,
    Metric::ContainerRestarts,
];
/// A miss smaller than this share is within what logs can time.
const PRECISION: f64 = 0.05;

pub(super) fn lay_out(forecast: &Forecast, observation: &Observation, depth: Depth) -> Document {
    let mut document = Document::default();
    let Some(observed) = forecast.variant(OBSERVED) else { return document };
    let base = forecast.variants.first().filter(|_| forecast.variants.len() > 1);
    let against = base.map(|base| {
        format!(
            ", against {} of {}, seed {}",
            several(forecast.runs as usize, "simulated run"),
            label(base),
            forecast.seed
        )
    });
    let method = format!("from {}{}", observation.began, against.unwrap_or_default());
    document.title(forecast.name.as_deref().unwrap_or("Observed rollout"), &method);

    let is_shown = |metric: &Metric| {
        depth == Depth::Whole || metric.role() != Role::Detail || DETAILS.contains(metric)
    };
    let metrics = Metric::ALL
        .iter()
        .copied()
        .filter(|metric| is_shown(metric) && *metric != Metric::Completed);
    let rows: Vec<(&str, f64)> =
        metrics.filter_map(|metric| Some((metric.name(), observed.mean(metric.name())?))).collect();
    let mut facts = Facts::default();
    if let Some(base) = base {
        facts.add("Forecast", fit(&rows, base));
        facts.add("Timings", timings_off(&observation.timings));
    }
    facts.add("Not shown", Tone::Quiet.of(not_shown(observed)));
    document.push(Block::Answer(Answer {
        badge: Toned::default(),
        summary: summary(observed, observation).into(),
        facts,
    }));
    document.warnings(&warnings(forecast));
    if !rows.is_empty() {
        document.table(scores(&rows, observed, base));
    }
    document.section("Timings", timings(&observation.timings));
    if observed.mean(HEADLINE).is_some() {
        let mut alone = forecast.clone();
        alone.variants.retain(|variant| variant.name == OBSERVED);
        alone.runs = 1;
        groups::lay_out(&mut document, &alone, depth);
        causes::lay_out(&mut document, &alone, depth);
        let unit = Nouns::of(&alone).unit;
        document.text(Tone::Quiet.of(format!(
            "Logs do not show the traffic, so every {unit} weighs the same in the downtime."
        )));
    }
    document.push(Block::Slot(Slot::Runs));
    document
}

fn summary(observed: &Variant, observation: &Observation) -> String {
    let value =
        |metric: Metric| observed.mean(metric.name()).map(|value| amount(metric.name(), value));
    let length = match value(Metric::RolloutSeconds) {
        Some(length) => format!("The rollout took {length}."),
        None if observed.stuck_share() > 0.0 => "The rollout had not finished.".into(),
        None if observation.stops > 0 => format!("{} stopped.", several(observation.stops, "pod")),
        None => String::new(),
    };
    let harm = match value(Metric::DowntimeSeconds).zip(value(Metric::MaxOutageSeconds)) {
        Some((downtime, longest)) => {
            format!("Clients had {downtime} of downtime, and the longest outage was {longest}.")
        }
        None => "The files do not show what clients felt.".into(),
    };
    prose([length, harm])
}

/// Whether `value` lies above or below 9 runs in 10 of `base`.
fn miss(metric: &str, value: f64, base: &Variant) -> Option<&'static str> {
    let summary = base.metrics.get(metric)?;
    let (is_above, is_below) =
        (value > summary.p95 * (1.0 + PRECISION), value < summary.p5 * (1.0 - PRECISION));
    is_above.then_some("above").or(is_below.then_some("below"))
}

fn fit(rows: &[(&str, f64)], base: &Variant) -> Toned {
    let sides = ["above", "below"].map(|side| {
        let missed = rows.iter().filter(|(metric, value)| miss(metric, *value, base) == Some(side));
        let names = series(missed.map(|(metric, _)| title(metric)));
        if names.is_empty() {
            names
        } else {
            format!("{} the forecast: {names}.", capitalised(side))
        }
    });
    match prose(sides) {
        _ if rows.is_empty() => Toned::default(),
        misses if misses.is_empty() => {
            Tone::Good.of("It held: every score is where 9 simulated runs in 10 lie.")
        }
        misses => Tone::Caution.of(misses),
    }
}

fn timings_off(timings: &[MeasuredTiming]) -> Toned {
    match series(timings.iter().filter(|timing| timing.is_off).map(|timing| &timing.path)) {
        _ if timings.is_empty() => Toned::default(),
        off if off.is_empty() => {
            Tone::Good.of("Those that were measured are as the scenario has them.")
        }
        off => Tone::Caution.of(format!(
            "The scenario is off in {off}. --save writes it with the measured timings."
        )),
    }
}

fn not_shown(observed: &Variant) -> String {
    let wanted = [
        Metric::DowntimeSeconds,
        Metric::RolloutSeconds,
        Metric::MaxDelaySeconds,
        Metric::FailedSends,
        Metric::Duplicates,
        Metric::LostMessages,
    ];
    let absent = wanted.into_iter().filter(|metric| observed.mean(metric.name()).is_none());
    format!("The files do not tell the {}.", joined(absent.map(Metric::title), "or"))
}

fn scores(rows: &[(&str, f64)], observed: &Variant, base: Option<&Variant>) -> Table {
    let cells =
        |&(metric, value): &(&str, f64)| match base.and_then(|base| base.metrics.get(metric)) {
            Some(forecast) => {
                let [value, median, low, high] =
                    amounts(metric, [value, forecast.p50, forecast.p5, forecast.p95]);
                [value, median, if low == high { low } else { format!("{low} to {high}") }]
            }
            None => [amount(metric, value), String::new(), String::new()],
        };
    let column = |index: usize| rows.iter().map(move |row| cells(row)[index].clone());
    let place = |(metric, _): &(&str, f64)| {
        observed.percentiles.get(*metric).map(|place| format!("{place:.0}"))
    };
    let side = |&(metric, value): &(&str, f64)| {
        Tone::Caution.of(base.and_then(|base| miss(metric, value, base)).unwrap_or_default())
    };
    Table::default()
        .words("score", rows.iter().map(|(metric, _)| title(metric)))
        .figures("observed", column(0))
        .figures("forecast", column(1))
        .figures("9 runs in 10", column(2))
        .figures("percentile", rows.iter().map(|row| place(row).unwrap_or_default()))
        .words("outside", rows.iter().map(side))
}

fn timings(timings: &[MeasuredTiming]) -> Table {
    let expected =
        |timing: &MeasuredTiming| match timing.expected_seconds.map(duration).unwrap_or_default() {
            time if timing.is_off => Tone::Caution.of(format!("off: {time}")),
            time => time.into(),
        };
    Table::default()
        .words("timing", timings.iter().map(|timing| &timing.path))
        .figures("median", timings.iter().map(|timing| duration(timing.median_seconds)))
        .figures("scenario", timings.iter().map(expected))
        .words(
            "measured as",
            timings
                .iter()
                .map(|timing| Tone::Quiet.of(format!("{} ({})", timing.method, timing.samples))),
        )
}
