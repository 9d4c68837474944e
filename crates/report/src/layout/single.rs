//! One variant in depth.

use rollcast_study::{Forecast, HEADLINE, Named, Summary, Variant};

use super::{NOISE_KEY, causes, caveats, checks, findings, key, longest, mean, p95};
use crate::document::{Document, Table, Tone, Toned};
use crate::units::{amount, noise, percent};
use crate::words::{Nouns, title};

/// Always shown.
const HEADLINES: [&str; 5] =
    [HEADLINE, "max_outage_seconds", "max_delay_seconds", "moves", "rollout_seconds"];

/// Shown unless they are zero in every run.
const SIDE_EFFECTS: [&str; 10] = [
    "delayed_messages",
    "forced_kills",
    "failed_sends",
    "peak_broker_load",
    "overload_seconds",
    "rebalances",
    "peak_lag",
    "duplicates",
    "lost_messages",
    "skipped_messages",
];

const GROUPS_SHOWN: usize = 8;

pub(super) fn lay_out(document: &mut Document, forecast: &Forecast, variant: &Variant) {
    document.verdict(verdict(variant, forecast.runs));
    document.table(score_table(variant, forecast.runs));
    document.text(key(forecast, NOISE_KEY));
    caveats::troubles(document, forecast);
    causes::of_variant(document, variant);
    document.section("Who is hurt", groups(variant, forecast.runs));
    findings::findings(document, forecast, variant);
    checks::section(document, forecast, false);
}

fn verdict(variant: &Variant, runs: u32) -> Toned {
    let (downtime, outage) = (mean(variant, HEADLINE), p95(variant, "max_outage_seconds"));
    if variant.stuck_share() > 0.0 {
        let share = percent(variant.stuck_share());
        Tone::Bad.of(format!("The rollout gets stuck in {share} of runs."))
    } else if !variant.usually_settles() {
        // A queue that grows opens no outage, so the downtime alone would look harmless.
        Tone::Bad.of(format!(
            "The cluster does not settle: beside {downtime} of downtime, messages wait for up to \
             {} (p95).",
            p95(variant, "max_delay_seconds"),
        ))
    } else if runs == 1 {
        format!("This one run had {downtime} of downtime. Its longest outage was {outage}.").into()
    } else {
        format!("Expect {downtime} of downtime. In a bad run (p95) the longest outage is {outage}.")
            .into()
    }
}

fn score_table(variant: &Variant, runs: u32) -> Table {
    let summary = |metric| Some((metric, variant.metrics.get(metric)?));
    let side_effects = SIDE_EFFECTS.into_iter().filter_map(summary).filter(|(_, s)| s.max > 0.0);
    let rows: Vec<(&str, &Summary)> =
        HEADLINES.into_iter().filter_map(summary).chain(side_effects).collect();
    let column = |read: fn(&Summary) -> f64| rows.iter().map(move |(m, s)| amount(m, read(s)));
    let margins = rows.iter().map(|(_, summary)| Tone::Quiet.of(noise(summary)));
    let table = Table::default().words("score", rows.iter().map(|(metric, _)| title(metric)));
    let table = match runs {
        1 => table.figures("value", column(|s| s.mean)),
        _ => table
            .figures("mean", column(|s| s.mean))
            .figures("noise", margins)
            .figures("median", column(|s| s.p50))
            .figures("p95", column(|s| s.p95))
            .figures("worst", column(|s| s.max)),
    };
    table.words("metric", rows.iter().map(|(metric, _)| Tone::Quiet.of(metric)))
}

/// The namespaces or topics with the most downtime, if there are several.
fn groups(variant: &Variant, runs: u32) -> Table {
    let downtime = |metrics: &Named<Summary>| metrics.get(HEADLINE).map_or(0.0, |s| s.mean);
    let mut rows: Vec<_> = variant.namespaces.iter().collect();
    rows.sort_by(|a, b| downtime(b.1).total_cmp(&downtime(a.1)));
    rows.truncate(if rows.len() > 1 { GROUPS_SHOWN } else { 0 });
    let column = |metric: &'static str, read: fn(&Summary) -> f64| {
        let cell = move |summary| amount(metric, read(summary));
        rows.iter().map(move |(_, metrics)| metrics.get(metric).map(cell).unwrap_or_default())
    };
    let mut heading = Nouns::of(variant).group.to_owned();
    if variant.namespaces.len() > GROUPS_SHOWN {
        heading += &format!(" (worst {GROUPS_SHOWN} of {})", variant.namespaces.len());
    }
    Table::default()
        .words(&heading, rows.iter().map(|(name, _)| name))
        .figures("mean downtime", column(HEADLINE, |s| s.mean))
        .figures(&longest("outage", runs), column("max_outage_seconds", |s| s.p95))
        .figures("delayed messages", column("delayed_messages", |s| s.mean))
        .figures("mean moves", column("moves", |s| s.mean))
}
