//! Parts that several reports share.

use rollcast_study::{
    CheckOutcome, Finding, Forecast, HEADLINE, Named, TimingEffect, Variant, higher_is_better,
    spell,
};

use super::sweep::label;
use crate::document::{Document, Table, Tone, Toned};
use crate::units::{amount, duration, percent, series, several, title};

/// Parts as shares of their sum, largest first, without those below `least`.
pub(super) fn largest_shares(parts: &Named<f64>, least: f64) -> Vec<(&str, f64)> {
    let total: f64 = parts.values().sum();
    let shares = parts.iter().map(|(name, part)| (name.as_str(), part / total));
    let mut shares: Vec<_> = shares.filter(|(_, share)| *share >= least).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

pub(super) fn causes_by_variant(document: &mut Document, variants: &[Variant]) {
    let causes = |variant: &Variant| {
        let shares = largest_shares(&variant.causes, 0.03).into_iter().take(3);
        let shares = shares.map(|(cause, share)| format!("{cause} {}", percent(share)));
        shares.collect::<Vec<_>>().join(", ")
    };
    if variants.iter().flat_map(|variant| variant.causes.values()).any(|seconds| *seconds > 0.0) {
        let table = Table::default()
            .words("variant", variants.iter().map(|variant| &variant.name))
            .words("share of the unavailable time", variants.iter().map(causes));
        document.section("What clients wait for", table);
    }
}

/// Runs that got stuck, or never went quiet.
pub(crate) fn unfinished(document: &mut Document, forecast: &Forecast) {
    const SHOWN: usize = 8;
    let trouble = |variant: &Variant| {
        let failing = |metric| variant.mean(metric).filter(|share| *share < 1.0).map(|s| 1.0 - s);
        let who = label(forecast, variant);
        match (failing("completed"), failing("settled")) {
            (Some(share), _) => {
                let reason =
                    variant.waiting_for.keys().next().map_or("the rollout", String::as_str);
                Some(format!("{who} is stuck in {} of runs, waiting for {reason}.", percent(share)))
            }
            (None, Some(share)) => Some(format!(
                "{who} does not settle in {} of runs: work still moves or lags at the limit.",
                percent(share)
            )),
            (None, None) => None,
        }
    };
    let troubles: Vec<String> = forecast.variants.iter().filter_map(trouble).collect();
    troubles.iter().take(SHOWN).for_each(|trouble| document.text(Tone::Bad.of(trouble)));
    if troubles.len() > SHOWN {
        document.text(Tone::Bad.of(format!("{} more end like this.", troubles.len() - SHOWN)));
    }
}

pub(crate) fn findings(document: &mut Document, forecast: &Forecast, variant: &Variant) {
    document.heading("Findings");
    if variant.findings.is_empty() {
        document.text("None of the known traps showed.");
    }
    for (number, finding) in (1..).zip(&variant.findings) {
        let mut details = Vec::new();
        if !finding.fix.is_empty() {
            let set = |(path, value)| {
                let setting = format!("{path}={}", spell(value));
                format!("--set {}", crate::story::quote(&setting))
            };
            let flags: Vec<String> = finding.fix.iter().map(set).collect();
            details.push(format!("Fix: {}", flags.join(" ")).into());
        }
        details.extend(savings(variant, finding));
        if forecast.runs > 1 {
            let Finding { id, seen_in, run, .. } = finding;
            let seen =
                format!("Seen in {seen_in} of {} runs, worst in run {run} ({id}).", forecast.runs);
            details.push(Tone::Quiet.of(seen));
        }
        document.item(number, &finding.message, details);
    }
}

/// What the simulated fix changes beyond noise, for better and for worse.
fn savings(variant: &Variant, finding: &Finding) -> Vec<Toned> {
    const EFFECTS: [&str; 13] = [
        "completed",
        "settled",
        HEADLINE,
        "max_outage_seconds",
        "lost_messages",
        "failed_sends",
        "duplicates",
        "max_delay_seconds",
        "overload_seconds",
        "forced_kills",
        "final_min_load",
        "moves",
        "rollout_seconds",
    ];
    if finding.with_fix.is_empty() {
        return Vec::new();
    }
    let (mut gains, mut costs) = (Vec::new(), Vec::new());
    for metric in EFFECTS {
        if let (Some(change), Some(from)) = (finding.with_fix.get(metric), variant.mean(metric))
            && change.exceeds_noise()
            && change.mean.abs() > 0.02 * from
        {
            let (before, after) =
                (amount(metric, from), amount(metric, (from + change.mean).max(0.0)));
            let better = (change.mean > 0.0) == higher_is_better(metric);
            let list = if better { &mut gains } else { &mut costs };
            list.push(format!("{} {before} → {after}", title(metric)));
        }
    }
    let line =
        |lead: &str, list: &[String]| format!("{lead}: {}.", list[..list.len().min(3)].join(", "));
    let saves = match gains.is_empty() {
        true => Tone::Quiet.of("Simulated alone, it saves nothing beyond noise."),
        false => Tone::Good.of(line("It saves", &gains)),
    };
    [saves]
        .into_iter()
        .chain((!costs.is_empty()).then(|| line("It costs", &costs).into()))
        .collect()
}

pub(super) fn findings_by_variant(document: &mut Document, variants: &[Variant]) {
    let troubled = || variants.iter().filter(|variant| !variant.findings.is_empty());
    let ids = |variant: &Variant| {
        variant.findings.iter().map(|finding| finding.id.as_str()).collect::<Vec<_>>().join(", ")
    };
    let table = Table::default().words("variant", troubled().map(|variant| &variant.name)).words(
        "worst first (rollcast run --variant NAME explains each, and prices its fix)",
        troubled().map(ids),
    );
    document.section("Findings", table);
}

/// The count of checks that pass, and `all` of them or only those that fail.
pub(super) fn check_table(document: &mut Document, forecast: &Forecast, all: bool) {
    let passed = forecast.checks.iter().filter(|check| check.passed).count();
    let shown: Vec<&CheckOutcome> = forecast.checks.iter().filter(|c| all || !c.passed).collect();
    if !forecast.checks.is_empty() {
        document.heading(&format!("Checks: {passed} of {} pass", forecast.checks.len()));
        document.table(outcomes(&shown));
    }
}

pub(super) fn outcomes(checks: &[&CheckOutcome]) -> Table {
    let result =
        |c: &&CheckOutcome| if c.passed { Tone::Good.of("pass") } else { Tone::Bad.of("FAIL") };
    Table::default()
        .words("result", checks.iter().map(result))
        .words("variant", checks.iter().map(|check| &check.variant))
        .words("check", checks.iter().map(|check| &check.check))
        .figures("found", checks.iter().map(|check| found(check)))
        .figures("against", checks.iter().map(|check| amount(&check.metric, check.limit)))
}

/// Shows on which side of its limit a value lies, where rounding would hide that.
fn found(check: &CheckOutcome) -> String {
    let text = amount(&check.metric, check.value);
    match check.value - check.limit {
        _ if text != amount(&check.metric, check.limit) => text,
        0.0 => text,
        ..0.0 => format!("under {text}"),
        _ => format!("over {text}"),
    }
}

pub(super) fn sensitivity(document: &mut Document, forecast: &Forecast) {
    let Some(sensitivity) = &forecast.sensitivity else { return };
    document.heading("Sensitivity to the assumed timings");
    let Some(first) = sensitivity.timings.first() else {
        return document.text("No timing is assumed, so the ranking rests on your own figures.");
    };
    let (order, path) = (sensitivity.ranking.join(", "), &first.path);
    document.text(match first.trials.iter().find_map(|t| Some((&t.value, t.reversals.first()?))) {
        Some((value, (better, worse))) => Tone::Bad.of(format!(
            "The ranking ({order}) does not survive: with {path} at {value}, {better} beats \
             {worse}. That timing is most worth measuring."
        )),
        None if first.swing == 0.0 => Tone::Good.of(format!(
            "The ranking ({order}) survives every trial: no assumed timing moves the downtime."
        )),
        None => Tone::Good.of(format!(
            "The ranking ({order}) survives every trial. Most worth measuring: {path}."
        )),
    });
    let timings = || sensitivity.timings.iter();
    let tried =
        |effect: &TimingEffect| series(effect.trials.iter().map(|trial| gist(&trial.value)));
    let ranking = |effect: &TimingEffect| match effect.trials.iter().all(|t| t.reversals.is_empty())
    {
        true => Tone::Plain.of("holds"),
        false => Tone::Bad.of("changes"),
    };
    let table = Table::default()
        .words("timing", timings().map(|effect| &effect.path))
        .figures("downtime moves by", timings().map(|effect| duration(effect.swing)))
        .words("ranking", timings().map(ranking))
        .words("tried", timings().map(|effect| Tone::Quiet.of(tried(effect))));
    document.table(table);
}

/// A timing by its typical value. The JSON has it in full.
fn gist(value: &str) -> String {
    let pair = |first: &str, second: &str| {
        value.strip_prefix(first)?.strip_suffix('}')?.split_once(second)
    };
    let median = pair("{median: ", ", p99: ").map(|(median, _)| format!("~{median}"));
    let range = pair("{min: ", ", max: ").map(|(min, max)| format!("{min}..{max}"));
    median.or(range).unwrap_or_else(|| crate::figures::shorten(value))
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
