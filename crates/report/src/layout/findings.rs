//! What hurts, and what its fix saves.

use rollcast_study::{Finding, Forecast, HEADLINE, Variant, higher_is_better, spell};

use crate::document::{Document, Table, Tone, Toned};
use crate::shell::quote;
use crate::units::{amount, percent};
use crate::words::title;

pub(crate) fn findings(document: &mut Document, forecast: &Forecast, variant: &Variant) {
    document.heading("Findings");
    if variant.findings.is_empty() {
        document.text("None of the known traps showed.");
    }
    for (number, finding) in (1..).zip(&variant.findings) {
        let Finding { id, seen_in, run, .. } = finding;
        // The message quotes one run, which must not pass for the usual one.
        let lead = match forecast.runs {
            1 => id.clone(),
            runs => format!("{id}, in {seen_in} of {runs} runs. At worst, in run {run}:"),
        };
        let mut details = vec![Toned::from(&finding.message)];
        if !finding.fix.is_empty() {
            let set =
                |(path, value)| format!("--set {}", quote(&format!("{path}={}", spell(value))));
            let flags: Vec<String> = finding.fix.iter().map(set).collect();
            details.push(format!("Fix: {}", flags.join(" ")).into());
        }
        details.extend(savings(variant, finding));
        document.item(number, &lead, details);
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

pub(super) fn by_variant(document: &mut Document, forecast: &Forecast) {
    let troubled = || forecast.variants.iter().filter(|variant| !variant.findings.is_empty());
    let list = |variant: &Variant| {
        let runs = f64::from(forecast.sampling_of(variant).1);
        let seen = |f: &Finding| format!("{} {}", f.id, percent(f64::from(f.seen_in) / runs));
        variant.findings.iter().map(seen).collect::<Vec<_>>().join(", ")
    };
    if troubled().next().is_some() {
        let table = Table::default()
            .words("variant", troubled().map(|variant| &variant.name))
            .words("worst first, with the share of runs that show it", troubled().map(list));
        document.section("Findings", table);
        document.text(
            Tone::Quiet.of(
                "To have each explained and its fix priced: rollcast run FILE [--variant NAME]",
            ),
        );
    }
}
