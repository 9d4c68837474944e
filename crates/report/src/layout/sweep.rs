//! A row for each variant and point.

use rollcast_ledger::Metric;
use rollcast_study::{CheckOutcome, Forecast, Variant, spell};

use crate::document::{Table, Tone, Toned};
use crate::measures::{Checked, by_variant};
use crate::units::column;
use crate::words::{decision, label};

pub(super) fn table(forecast: &Forecast) -> Table {
    let entries = || forecast.variants.iter();
    let mut table = Table::default();
    if by_variant(forecast).count() > 1 {
        table = table.words("variant", entries().map(label));
    }
    for (axis, title) in forecast.axes.iter().zip(axis_titles(forecast)) {
        let value = |entry: &Variant| entry.settings.get(&axis.path).map(spell).unwrap_or_default();
        table = table.figures(&title, entries().map(value));
    }
    table = table.keyed().words("decision", entries().map(|entry| decision(entry.decision)));
    for checked in Checked::all(forecast) {
        let values = entries().map(|entry| Some(checked.on(entry)?.value));
        let cells = column(&checked.first.metric, values).into_iter().zip(entries());
        let cells = cells.map(|(text, entry)| match checked.on(entry) {
            Some(check) if !check.passed => Tone::Bad.of(format!("fails: {text}")),
            _ => Toned::from(text),
        });
        table = table.figures(&format!("check: {}", check_title(checked.first)), cells);
    }
    table
}

/// A check with its metric in words: "longest outage of shop/orders, p95 < 10".
pub(crate) fn check_title(check: &CheckOutcome) -> String {
    let worded = Metric::from_name(&check.metric).and_then(|metric| {
        let rest = check.check.trim().strip_prefix(metric.name())?;
        Some(match rest.strip_prefix('[').and_then(|rest| rest.rsplit_once("].")) {
            Some((group, rest)) => format!("{} of {group}, {rest}", metric.title()),
            None => format!("{}, {}", metric.title(), rest.strip_prefix('.')?),
        })
    });
    worded.unwrap_or_else(|| check.check.clone())
}

/// Each axis's path without the blocks that it lies in, unless two would then look alike.
pub(crate) fn axis_titles(forecast: &Forecast) -> Vec<String> {
    // The key of a real system may have dots of its own, so only two blocks go.
    let short = |path: &str| path.splitn(3, '.').last().unwrap_or(path).to_owned();
    let titles: Vec<String> = forecast.axes.iter().map(|axis| short(&axis.path)).collect();
    let unique = |title: &String| titles.iter().filter(|other| *other == title).count() == 1;
    let pairs = titles.iter().zip(&forecast.axes);
    pairs.map(|(title, axis)| if unique(title) { title } else { &axis.path }.clone()).collect()
}

pub(super) fn point(forecast: &Forecast, entry: &Variant) -> String {
    let settings = axis_titles(forecast).into_iter().zip(entry.settings.values());
    settings
        .map(|(title, value)| format!("{title}={}", spell(value)))
        .collect::<Vec<_>>()
        .join(", ")
}
