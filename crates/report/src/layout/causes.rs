//! What clients wait for, and what starts their outages.

use rollcast_ledger::{Cause, Trigger};
use rollcast_study::{Named, Variant};

use crate::document::{Document, Table, Tone};
use crate::units::percent;

pub(super) fn of_variant(document: &mut Document, variant: &Variant) {
    let cause = |name: &str| Cause::from_name(name).map(Cause::meaning);
    document.section("What clients wait for", shares("cause", &variant.causes, cause));
    let trigger = |name: &str| Trigger::from_name(name).map(Trigger::meaning);
    document.section("What starts the outages", shares("trigger", &variant.triggers, trigger));
}

fn shares(what: &str, parts: &Named<f64>, meaning: fn(&str) -> Option<&'static str>) -> Table {
    let rows = largest_shares(parts, 0.01);
    Table::default()
        .words(what, rows.iter().map(|(name, _)| name))
        .figures("share", rows.iter().map(|(_, share)| percent(*share)))
        .words("meaning", rows.iter().map(|(name, _)| Tone::Quiet.of(meaning(name).unwrap_or(""))))
}

pub(super) fn by_variant(document: &mut Document, variants: &[Variant]) {
    let causes = |variant: &Variant| {
        let shares = largest_shares(&variant.causes, 0.03).into_iter().take(3);
        let shares = shares.map(|(cause, share)| format!("{cause} {}", percent(share)));
        match shares.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => Tone::Quiet.of("nothing is unavailable"),
            shares => shares.into(),
        }
    };
    if variants.iter().flat_map(|variant| variant.causes.values()).any(|seconds| *seconds > 0.0) {
        let table = Table::default()
            .words("variant", variants.iter().map(|variant| &variant.name))
            .words("share of the unavailable time", variants.iter().map(causes));
        document.section("What clients wait for", table);
    }
}

/// Parts as shares of their sum, largest first, without those below `least`.
fn largest_shares(parts: &Named<f64>, least: f64) -> Vec<(&str, f64)> {
    let total: f64 = parts.values().sum();
    let shares = parts.iter().map(|(name, part)| (name.as_str(), part / total));
    let mut shares: Vec<_> = shares.filter(|(_, share)| *share >= least).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
