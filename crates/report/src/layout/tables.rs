//! The scores of the variants, and what each variant changes.

use rollcast_ledger::{Metric, Role};
use rollcast_study::{Forecast, HEADLINE, Summary, Variant, higher_is_better};

use super::sweep;
use crate::document::{Block, Depth, Document, Facts, Slot, Table, Tone, Toned};
use crate::measures::{Measure, by_variant, is_sweep, of_variants};
use crate::units::{Unit, amounts, column, percent};
use crate::words::{decision, effects, label, prose, settings, standing, title};

pub(super) fn scores(document: &mut Document, forecast: &Forecast, depth: Depth) {
    match forecast.variants.as_slice() {
        _ if is_sweep(forecast) => {
            document.push(Block::Slot(Slot::Scores));
            document.table(with_measures(sweep::table(forecast), forecast, depth));
            return document.text(key(forecast, depth));
        }
        [variant] if forecast.tuning.is_none() => {
            document.table(one_in_depth(forecast, variant, depth));
            if forecast.runs == 1 {
                document.text(key(forecast, depth));
            } else if depth == Depth::Whole {
                document.text(Tone::Quiet.of(DOWNTIME));
            }
        }
        variants => {
            let table = Table::default()
                .words("variant", variants.iter().map(label))
                .words("decision", variants.iter().map(|variant| decision(variant.decision)))
                .words("against the first", variants.iter().map(|v| against(forecast, v)));
            document.table(with_measures(table, forecast, depth));
            document.text(key(forecast, depth));
        }
    }
    document.push(Block::Slot(Slot::Scores));
}

const DOWNTIME: &str =
    "Downtime is weighted by traffic: 1 s equals all traffic stopped for a second.";

/// How to read the columns of [`with_measures`].
pub(super) fn key(forecast: &Forecast, depth: Depth) -> Toned {
    let spread = match forecast.runs {
        1 => "One run says nothing about noise or about bad luck.",
        _ => "* In a bad run: one run in 20 is worse. The other figures are means.",
    };
    Tone::Quiet.of(prose([spread, if depth == Depth::Whole { DOWNTIME } else { "" }]))
}

fn against(forecast: &Forecast, variant: &Variant) -> Toned {
    let unranked = forecast.verdict.iter().any(|v| v.unranked.contains_key(&variant.name));
    match variant.standing {
        _ if variant.name == forecast.variants[0].name => Toned::default(),
        _ if unranked => Tone::Quiet.of("unranked"),
        known => known.map(standing).unwrap_or_default(),
    }
}

/// Adds a column for each harm and cost that matters here.
fn with_measures(table: Table, forecast: &Forecast, depth: Depth) -> Table {
    let add = |table: Table, measure: Measure| {
        // The time of a stuck rollout is only the horizon.
        let is_stuck =
            |v: &Variant| measure.metric == Metric::RolloutSeconds && v.stuck_share() > 0.0;
        let values =
            forecast.variants.iter().map(|v| measure.read(&v.metrics).filter(|_| !is_stuck(v)));
        let cells = column(measure.name(), values).into_iter().zip(&forecast.variants);
        let cells = cells.map(|(text, variant)| match variant.stuck_share() {
            _ if !is_stuck(variant) => text.into(),
            1.0 => Tone::Bad.of("stuck"),
            share => Tone::Bad.of(format!("{} stuck", percent(share))),
        });
        table.figures(&measure.title(), cells)
    };
    of_variants(forecast, depth).into_iter().fold(table, add)
}

/// A row for each score, in the one unit that its name gives.
fn one_in_depth(forecast: &Forecast, variant: &Variant, depth: Depth) -> Table {
    let main: Vec<&str> = of_variants(forecast, Depth::Whole).iter().map(|m| m.name()).collect();
    let others = variant.metrics.iter().filter(|(name, summary)| {
        let is_news = match Metric::from_name(name).map(Metric::role) {
            Some(Role::Completion) if higher_is_better(name) => summary.min < 1.0,
            Some(Role::Completion) => summary.max > 0.0,
            _ => summary.max > 0.0 && depth == Depth::Whole,
        };
        is_news && !main.contains(&name.as_str())
    });
    let rows: Vec<(&str, &Summary, Unit)> = (main.iter().copied())
        .chain(others.map(|(name, _)| name.as_str()))
        .filter_map(|name| {
            let summary = variant.metrics.get(name)?;
            Some((name, summary, Unit::of(name, [summary.mean, summary.p95, summary.max])))
        })
        .collect();
    let name = |(name, _, unit): &(&str, &Summary, Unit)| match unit.name {
        "" => title(name),
        unit => format!("{} ({unit})", title(name)),
    };
    let column = |read: fn(&Summary) -> f64| {
        rows.iter().map(move |(_, summary, unit)| Unit::COUNT.spell(read(summary) / unit.size))
    };
    let table = Table::default().words("score", rows.iter().map(name));
    let table = match forecast.runs {
        1 => table.figures("value", column(|s| s.mean)),
        _ => table
            .figures("mean", column(|s| s.mean))
            .figures(
                "noise",
                column(|s| s.ci95[1] - s.mean).map(|n| Tone::Quiet.of(format!("±{n}"))),
            )
            .figures("median", column(|s| s.p50))
            .figures("bad run (1 in 20)", column(|s| s.p95))
            .figures("worst", column(|s| s.max)),
    };
    let names = rows.iter().map(|(name, ..)| if depth == Depth::Whole { name } else { "" });
    table.words("name in checks", names.map(|name| Tone::Quiet.of(name)))
}

/// What each variant sets, and what that buys and costs.
pub(super) fn changes(document: &mut Document, forecast: &Forecast) {
    let mut facts = Facts::default();
    for variant in by_variant(forecast).map(|entries| &entries[0]) {
        let sets =
            (!variant.changes.is_empty()).then(|| format!("Sets {}.", settings(&variant.changes)));
        let unranked = forecast.verdict.as_ref().and_then(|v| v.unranked.get(&variant.name));
        let unranked = unranked.map(|reason| format!("It is not ranked: it {reason}."));
        let effects = (!is_sweep(forecast)).then(|| {
            prose([effects(&variant.gains, &variant.costs, 3), difference(forecast, variant)])
        });
        facts.add(label(variant), prose([sets, unranked, effects].into_iter().flatten()));
    }
    if !facts.0.is_empty() {
        document.heading("What changes");
        document.facts(facts);
    }
}

fn difference(forecast: &Forecast, variant: &Variant) -> String {
    let difference =
        variant.differences.get(HEADLINE).filter(|d| forecast.runs > 1 && d.ci95 != [0.0; 2]);
    let sentence = difference.map(|difference| {
        let margin = difference.ci95[1] - difference.mean;
        let [size, margin] = amounts(HEADLINE, [difference.mean.abs(), margin]);
        let way = if difference.mean < 0.0 { "less" } else { "more" };
        format!(
            "Run for run, its downtime is {size} {way} than the first's, give or take {margin}."
        )
    });
    sentence.unwrap_or_default()
}
