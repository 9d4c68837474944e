//! A row for each variant and point.

use rollcast_study::{Forecast, HEADLINE, Variant, magnitude, ranking, spell};

use super::{NOISE_KEY, caveats, key, mean, with_headline_columns};
use crate::document::{Document, Table, Tone, Toned};
use crate::units::noise;
use crate::words::several;

pub(super) fn lay_out(document: &mut Document, forecast: &Forecast) {
    let entries = &forecast.variants;
    let by_variant = || entries.chunk_by(|a, b| a.name == b.name);
    match &forecast.shard {
        Some(shard) => document.verdict(format!("Shard {} of {}.", shard.index, shard.count)),
        None if entries.iter().all(|entry| entry.stuck_share() == 1.0) => {
            document.verdict(Tone::Bad.of("The rollout completes at no point."));
        }
        None if by_variant().count() > 4 => document.verdict(best(forecast, entries)),
        None => {
            document.verdict(by_variant().map(|v| best(forecast, v)).collect::<Vec<_>>().join(" "))
        }
    }

    caveats::troubles(document, forecast);

    let mut table = Table::default();
    if by_variant().count() > 1 {
        table = table.words("variant", entries.iter().map(|entry| &entry.name));
    }
    for (axis, title) in forecast.axes.iter().zip(axis_titles(forecast)) {
        let value = |entry: &Variant| entry.settings.get(&axis.path).map(spell).unwrap_or_default();
        table = table.figures(&title, entries.iter().map(value));
    }
    let noise = |entry: &Variant| {
        Tone::Quiet.of(entry
            .metrics
            .get(HEADLINE)
            .filter(|_| forecast.runs > 1)
            .map(noise)
            .unwrap_or_default())
    };
    table = table
        .figures("mean downtime", entries.iter().map(|entry| mean(entry, HEADLINE)))
        .figures("noise", entries.iter().map(noise));
    document.section(
        "Every point",
        with_headline_columns(table, forecast).words("checks", check_marks(forecast)),
    );
    document.text(key(forecast, NOISE_KEY));
}

/// Where the downtime of `entries` is least.
fn best(forecast: &Forecast, entries: &[Variant]) -> String {
    let ranked = ranking(entries);
    let best = ranked[0];
    let (name, least, at) = (&best.name, mean(best, HEADLINE), point(forecast, best));
    let as_good = |entry: &&&Variant| {
        let ceiling = best.metrics.get(HEADLINE).map(|summary| summary.ci95[1]);
        entry.mean("completed") == best.mean("completed") && entry.mean(HEADLINE) <= ceiling
    };
    let mut tied = ranked[..1 + ranked[1..].iter().take_while(as_good).count()].to_vec();
    tied.sort_by_key(|entry| entry.point);
    match (tied.len() - 1, stretch(forecast, &tied)) {
        _ if best.stuck_share() == 1.0 => format!("{name} completes at no point."),
        (0, _) => format!("{name} has least downtime ({least}) at {at}."),
        _ if tied.len() == entries.len() => {
            format!("{name} has about {least} of downtime throughout.")
        }
        (_, Some(stretch)) => format!("{name} has least downtime (about {least}) {stretch}."),
        (ties, None) => format!(
            "{name} has least downtime ({least}) at {at}, with {} as good.",
            several(ties, "other point")
        ),
    }
}

/// "from a=1 to 3", if `entries` are neighbours along the only axis, and it is of quantities.
fn stretch(forecast: &Forecast, entries: &[&Variant]) -> Option<String> {
    let (first, last) = (entries.first()?, entries.last()?);
    let [axis] = forecast.axes.as_slice() else { return None };
    let sizes = axis.values.iter().map(|value| magnitude(&spell(value)));
    let rises = sizes.collect::<Option<Vec<f64>>>()?.is_sorted();
    let unbroken = entries.windows(2).all(|pair| {
        pair[0].name == pair[1].name && pair[0].point.map(|point| point + 1) == pair[1].point
    });
    let to = spell(last.settings.get(&axis.path)?);
    (rises && unbroken).then(|| format!("from {} to {to}", point(forecast, first)))
}

fn check_marks(forecast: &Forecast) -> Vec<Toned> {
    let mut passed = std::collections::BTreeMap::new();
    for check in &forecast.checks {
        *passed.entry((&check.variant, check.point)).or_insert(true) &= check.passed;
    }
    let mark = |entry: &Variant| match passed.get(&(&entry.name, entry.point)) {
        Some(true) => Tone::Good.of("pass"),
        Some(false) => Tone::Bad.of("FAIL"),
        None => Toned::default(),
    };
    forecast.variants.iter().map(mark).collect()
}

/// Each axis's path without the blocks that it lies in, unless two would then look alike.
pub(crate) fn axis_titles(forecast: &Forecast) -> Vec<String> {
    const BLOCKS: [&str; 8] = [
        "kubernetes.",
        "pulsar.",
        "kafka.",
        "conf.",
        "consumer.",
        "broker.",
        "rollout.",
        "timing.",
    ];
    let short = |path: &str| {
        let strip = |path, block| str::strip_prefix(path, block).unwrap_or(path);
        BLOCKS.into_iter().fold(path, strip).to_owned()
    };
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
