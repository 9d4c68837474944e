//! The report of `check`, and the checks in other reports.

use rollcast_study::{CheckKind, CheckOutcome, Decision, Forecast, HEADLINE, Named, Variant};

use super::frame::{evidence, titled};
use super::sweep::check_title;
use super::{answer, caveats, edits, findings, tables};
use crate::document::{Answer, Block, Depth, Document, Facts, Table, Tone, Toned};
use crate::measures::is_sweep;
use crate::units::amounts;
use crate::words::{capitalised, decision, label, prose, settings, several};

/// Each check's outcome, failures first, and how to see and mend what went wrong.
pub fn checks(forecast: &Forecast, depth: Depth) -> Document {
    let mut document = titled(forecast);
    let (passed, failed): (Vec<_>, Vec<_>) = forecast.checks.iter().partition(|c| c.passed);
    let total = several(forecast.checks.len(), "check");
    let (badge, summary) = match failed.len() {
        0 if !forecast.refused.is_empty() => {
            (Tone::Bad.of("FAIL"), format!("Not all could be checked. The rest passed {total}."))
        }
        0 => (Tone::Good.of("PASS"), format!("{} of {total} passed.", passed.len())),
        failed => (Tone::Bad.of("FAIL"), format!("{failed} of {total} failed.")),
    };
    document.push(Block::Answer(Answer {
        badge,
        summary: summary.into(),
        facts: facts(forecast, depth),
    }));
    document.warnings(&caveats::warnings(forecast));
    edits::lay_out(&mut document, forecast, depth);

    // A baseline guards a dozen scores of each variant, which would bury the rest.
    let (routine, notable): (Vec<&CheckOutcome>, Vec<_>) = (passed.into_iter())
        .partition(|check| check.kind == CheckKind::Baseline && check.metric != HEADLINE);
    document.table(outcomes(forecast, &[failed.as_slice(), &notable].concat()));
    if !routine.is_empty() {
        let others = several(routine.len(), "other score");
        document.text(Tone::Quiet.of(format!("No worse than the baseline: {others}.")));
    }
    replays(&mut document, &failed);
    if depth == Depth::Whole {
        tables::scores(&mut document, forecast, depth);
        evidence(&mut document, forecast);
        return document;
    }
    let fails = |variant: &&Variant| failed.iter().any(|check| check.variant == variant.name);
    for variant in forecast.variants.iter().filter(fails).filter(|v| !v.findings.is_empty()).take(3)
    {
        document.heading(&format!("Findings with {}", label(variant)));
        findings::items(&mut document, forecast, variant, depth);
    }
    document.text(Tone::Quiet.of(caveats::closing(forecast)));
    document
}

/// The decision on each variant that is no plain go, and what the worst of them does to clients.
fn facts(forecast: &Forecast, depth: Depth) -> Facts {
    let mut facts = Facts::default();
    edits::blind_spots(&mut facts, forecast, depth);
    let doubtful = forecast.variants.iter().filter(|variant| variant.decision > Some(Decision::Go));
    for variant in doubtful.take(depth.limit(8)) {
        let Toned { text, tone } = decision(variant.decision);
        let sets = (!variant.changes.is_empty())
            .then(|| format!("It sets {}.", settings(&variant.changes)));
        let why = prose(variant.reasons.iter().take(depth.limit(2)).chain(&sets));
        facts.add(&capitalised(&text), tone.of(format!("{}: {why}", label(variant))));
    }
    let Some(worst) = forecast.variants.iter().rev().max_by_key(|variant| variant.decision) else {
        return facts;
    };
    if worst.decision == Some(Decision::Go) && forecast.refused.is_empty() {
        facts.add("Go", Tone::Good.of("Nothing that was forecast speaks against this rollout."));
    }
    answer::outlook(&mut facts, forecast, worst);
    answer::scope(&mut facts, worst);
    facts
}

/// By how much a check failed.
pub fn failure(check: &CheckOutcome) -> String {
    let [found, limit] = figures(check);
    format!("found {found}, against {limit}")
}

fn replays(document: &mut Document, failed: &[&CheckOutcome]) {
    let mut commands: Named<&CheckOutcome> = Named::new();
    for check in failed {
        if let Some(command) = &check.replay {
            commands.entry(command.clone()).or_insert(check);
        }
    }
    if commands.is_empty() {
        return;
    }
    document.subheading("Replay the worst runs");
    document.code(commands.iter().flat_map(|(command, check)| {
        [format!("# {}: {}", check.variant, check.check), command.clone()]
    }));
    if commands.keys().any(|command| command.starts_with("rollcast explain - ")) {
        document.text(Tone::Quiet.of("Give it the same scenario on standard input."));
    }
}

/// The count of checks that pass, and all of them or only those that fail. A scenario with no
/// checks of its own gets no section, and a sweep has them in its table.
pub(super) fn section(document: &mut Document, forecast: &Forecast, depth: Depth) {
    if is_sweep(forecast) || forecast.checks.iter().all(|check| check.kind == CheckKind::Completion)
    {
        return;
    }
    let (passed, failed): (Vec<_>, Vec<_>) = forecast.checks.iter().partition(|c| c.passed);
    let count = format!("Checks: {} of {} pass", passed.len(), forecast.checks.len());
    let all = depth == Depth::Whole || forecast.tuning.is_some() || forecast.plan.is_some();
    let shown = if all { [failed, passed].concat() } else { failed };
    if shown.is_empty() {
        return document.text(Tone::Good.of(count + "."));
    }
    document.subheading(&count);
    document.table(outcomes(forecast, &shown));
}

fn outcomes(forecast: &Forecast, checks: &[&CheckOutcome]) -> Table {
    let result =
        |c: &&CheckOutcome| if c.passed { Tone::Good.of("pass") } else { Tone::Bad.of("FAIL") };
    let name = |check: &&CheckOutcome| {
        forecast.variant(&check.variant).map_or(check.variant.clone(), |v| label(v).to_owned())
    };
    Table::default()
        .words("result", checks.iter().map(result))
        .words("variant", checks.iter().map(name))
        .words("check", checks.iter().map(|check| check_title(check)))
        .words("outcome", checks.iter().map(|check| failure(check)))
}

/// The value and the limit. Where rounding would hide on which side the value lies, it says so.
fn figures(check: &CheckOutcome) -> [String; 2] {
    let [found, limit] = amounts(&check.metric, [check.value, check.limit]);
    match check.value - check.limit {
        _ if found != limit => [found, limit],
        0.0 => [found, limit],
        ..0.0 => [format!("just under {found}"), limit],
        _ => [format!("just over {found}"), limit],
    }
}
