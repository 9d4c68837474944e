//! One variant in depth.

use rollcast_ledger::{Cause, Trigger};
use rollcast_study::{Forecast, HEADLINE, Named, Summary, Variant};

use super::{DOWNTIME_NOTE, mean, p95, sections};
use crate::document::{Document, Table, Tone, Toned};
use crate::units::{Nouns, amount, noise, percent, title};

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
    document.verdict(verdict(variant));
    document.table(score_table(variant));
    document.text(Tone::Quiet.of(DOWNTIME_NOTE));
    sections::unfinished(document, forecast);
    let causes =
        shares("cause", &variant.causes, |name| Cause::from_name(name).map(Cause::meaning));
    document.section("What clients wait for", causes);
    let triggers =
        shares("trigger", &variant.triggers, |name| Trigger::from_name(name).map(Trigger::meaning));
    document.section("What starts the outages", triggers);
    document.section("Who is hurt", groups(variant));
    sections::findings(document, forecast, variant);
    sections::check_table(document, forecast, false);
}

fn verdict(variant: &Variant) -> Toned {
    match variant.mean("completed") {
        Some(share) if share < 1.0 => {
            Tone::Bad.of(format!("The rollout gets stuck in {} of runs.", percent(1.0 - share)))
        }
        // A queue that grows opens no outage, so the downtime alone would look harmless.
        _ if !variant.usually_settles() => Tone::Bad.of(format!(
            "The cluster does not settle: beside {} of downtime, messages wait for up to {} (p95).",
            mean(variant, HEADLINE),
            p95(variant, "max_delay_seconds"),
        )),
        _ => Tone::Plain.of(format!(
            "Expect {} of downtime. In a bad run (p95) the longest outage is {}.",
            mean(variant, HEADLINE),
            p95(variant, "max_outage_seconds"),
        )),
    }
}

fn score_table(variant: &Variant) -> Table {
    let summary = |metric| Some((metric, variant.metrics.get(metric)?));
    let side_effects = SIDE_EFFECTS.into_iter().filter_map(summary).filter(|(_, s)| s.max > 0.0);
    let rows: Vec<(&str, &Summary)> =
        HEADLINES.into_iter().filter_map(summary).chain(side_effects).collect();
    let column = |read: fn(&Summary) -> f64| rows.iter().map(move |(m, s)| amount(m, read(s)));
    let margins = rows.iter().map(|(_, summary)| Tone::Quiet.of(noise(summary)));
    Table::default()
        .words("score", rows.iter().map(|(metric, _)| title(metric)))
        .figures("mean", column(|s| s.mean))
        .figures("noise", margins)
        .figures("median", column(|s| s.p50))
        .figures("p95", column(|s| s.p95))
        .figures("worst", column(|s| s.max))
        .words("metric", rows.iter().map(|(metric, _)| Tone::Quiet.of(metric)))
}

fn shares(what: &str, parts: &Named<f64>, meaning: fn(&str) -> Option<&'static str>) -> Table {
    let rows = sections::largest_shares(parts, 0.01);
    Table::default()
        .words(what, rows.iter().map(|(name, _)| name))
        .figures("share", rows.iter().map(|(_, share)| percent(*share)))
        .words("meaning", rows.iter().map(|(name, _)| Tone::Quiet.of(meaning(name).unwrap_or(""))))
}

/// The namespaces or topics with the most downtime, if there are several.
fn groups(variant: &Variant) -> Table {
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
        .figures("p95 max outage", column("max_outage_seconds", |s| s.p95))
        .figures("delayed messages", column("delayed_messages", |s| s.mean))
        .figures("mean moves", column("moves", |s| s.mean))
}
