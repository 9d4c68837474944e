//! Why the figures may mislead: runs that did not end well, and guessed inputs.

use std::collections::BTreeSet;

use rollcast_study::{Forecast, Named, Variant};

use super::sweep::point;
use crate::document::{Document, Table, Tone};
use crate::units::percent;
use crate::words::{several, shorten};

/// The doubts about the study and about its variants, each once, and no more than anyone reads.
pub fn warnings(forecast: &Forecast) -> Vec<String> {
    const SHOWN: usize = 20;
    let of_variants = forecast.variants.iter().flat_map(|variant| {
        variant.warnings.iter().map(|warning| format!("{}: {warning}", variant.name))
    });
    let mut seen = BTreeSet::new();
    let all = forecast.warnings.iter().cloned().chain(of_variants);
    let mut distinct = all.filter(|warning| seen.insert(warning.clone()));
    let mut shown: Vec<String> = distinct.by_ref().take(SHOWN).collect();
    if let more @ 1.. = distinct.count() {
        shown.push(format!("and {more} more; --format json lists them all"));
    }
    shown
}

/// The warnings, and the runs that got stuck or never went quiet. A sweep tells each variant's
/// first such point.
pub(crate) fn troubles(document: &mut Document, forecast: &Forecast) {
    const SHOWN: usize = 8;
    let mut troubles = Vec::new();
    for entries in forecast.variants.chunk_by(|a, b| a.name == b.name) {
        let (stuck, finished): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.stuck_share() > 0.0);
        let restless: Vec<_> = finished.into_iter().filter(|e| unsettled_share(e) > 0.0).collect();
        if let Some(first) = stuck.first() {
            let how_often = how_often(forecast, &stuck, first.stuck_share());
            let reason = first.waiting_for.keys().next().map_or("the rollout", String::as_str);
            troubles.push(format!("{} is stuck{how_often}, waiting for {reason}.", first.name));
        }
        if let Some(first) = restless.first() {
            let how_often = how_often(forecast, &restless, unsettled_share(first));
            troubles.push(format!(
                "{} does not settle{how_often}: work still moves or lags at the limit.",
                first.name
            ));
        }
    }
    troubles.iter().take(SHOWN).for_each(|trouble| document.text(Tone::Bad.of(trouble)));
    if troubles.len() > SHOWN {
        document.text(Tone::Bad.of(format!("{} more end like this.", troubles.len() - SHOWN)));
    }
    document.warnings(&warnings(forecast));
}

fn unsettled_share(variant: &Variant) -> f64 {
    1.0 - variant.mean("settled").unwrap_or(1.0)
}

/// Where `entries` lie, and the `share` of the first one's runs that end so.
fn how_often(forecast: &Forecast, entries: &[&Variant], share: f64) -> String {
    let place = match (entries[0].point, entries.len()) {
        (None, _) => String::new(),
        (_, 1) => format!(" at {}", point(forecast, entries[0])),
        (_, points) => format!(" at {points} points, first at {}", point(forecast, entries[0])),
    };
    match forecast.runs {
        1 => place,
        _ => format!("{place} in {} of runs", percent(share)),
    }
}

/// A timing by its typical value. The JSON has it in full.
pub(super) fn gist(value: &str) -> String {
    let pair = |first: &str, second: &str| {
        value.strip_prefix(first)?.strip_suffix('}')?.split_once(second)
    };
    let median = pair("{median: ", ", p99: ").map(|(median, _)| format!("~{median}"));
    let range = pair("{min: ", ", max: ").map(|(min, max)| format!("{min}..{max}"));
    median.or(range).unwrap_or_else(|| shorten(value))
}

/// What the figures rest on that the user did not give, and what they gave in vain.
pub(crate) fn assumptions(document: &mut Document, forecast: &Forecast) {
    if !forecast.assumed.is_empty() {
        document.heading("Assumed, not measured: set these from your own system");
        let mut blocks: Named<Vec<String>> = Named::new();
        for assumed in &forecast.assumed {
            let (block, key) = assumed.path.rsplit_once('.').unwrap_or(("", &assumed.path));
            let value = gist(&assumed.value);
            blocks.entry(block.to_owned()).or_default().push(format!("{key} {value}"));
        }
        let values = blocks.values().map(|values| Tone::Quiet.of(values.join(", ")));
        document.table(Table::default().words("under", blocks.keys()).words("value", values));
    }
    if !forecast.ignored.is_empty() {
        document.text(Tone::Quiet.of(format!(
            "The model ignores {} of yours; --format json lists them.",
            several(forecast.ignored.len(), "known setting")
        )));
    }
}
