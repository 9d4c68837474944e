//! The report of `check`, and the checks in other reports.

use rollcast_study::{CheckKind, CheckOutcome, Forecast, HEADLINE, Named};

use super::{caveats, findings, titled};
use crate::document::{Document, Table, Tone};
use crate::units::amount;
use crate::words::several;

/// Each check's outcome, failures first, and how to see what went wrong.
pub fn checks(forecast: &Forecast) -> Document {
    let mut document = titled(forecast);
    let (passed, failed): (Vec<_>, Vec<_>) = forecast.checks.iter().partition(|c| c.passed);
    let total = several(forecast.checks.len(), "check");
    document.verdict(match failed.len() {
        0 => Tone::Good.of(format!("PASS: {} of {total} passed.", passed.len())),
        failed => Tone::Bad.of(format!("FAIL: {failed} of {total} failed.")),
    });
    // A baseline guards a dozen scores of each variant, which would bury the rest.
    let (routine, notable): (Vec<&CheckOutcome>, Vec<_>) = (passed.into_iter())
        .partition(|check| check.kind == CheckKind::Baseline && check.metric != HEADLINE);
    document.table(outcomes(&[failed.as_slice(), &notable].concat()));
    if !routine.is_empty() {
        let others = several(routine.len(), "other score");
        document.text(Tone::Quiet.of(format!("No worse than the baseline: {others}.")));
    }
    caveats::troubles(&mut document, forecast);
    if !failed.is_empty() {
        replays(&mut document, &failed);
        findings::by_variant(&mut document, forecast);
    }
    caveats::assumptions(&mut document, forecast);
    document
}

/// By how much a check failed.
pub fn failure(check: &CheckOutcome) -> String {
    format!("found {}, against {}", found(check), amount(&check.metric, check.limit))
}

fn replays(document: &mut Document, failed: &[&CheckOutcome]) {
    let mut commands: Named<&CheckOutcome> = Named::new();
    for check in failed {
        if let Some(command) = &check.replay {
            commands.entry(command.clone()).or_insert(check);
        }
    }
    document.heading("Replay the worst runs");
    document.code(commands.iter().flat_map(|(command, check)| {
        [format!("# {}: {}", check.variant, check.check), command.clone()]
    }));
    if commands.keys().any(|command| command.starts_with("rollcast explain - ")) {
        document.text(Tone::Quiet.of("Give it the same scenario on standard input."));
    }
}

/// The count of checks that pass, and `all` of them or only those that fail. A scenario with no
/// checks of its own gets no section: its stuck runs are told elsewhere.
pub(super) fn section(document: &mut Document, forecast: &Forecast, all: bool) {
    let passed = forecast.checks.iter().filter(|check| check.passed).count();
    let shown: Vec<&CheckOutcome> = forecast.checks.iter().filter(|c| all || !c.passed).collect();
    if forecast.checks.iter().any(|check| check.kind != CheckKind::Completion) {
        document.heading(&format!("Checks: {passed} of {} pass", forecast.checks.len()));
        document.table(outcomes(&shown));
    }
}

fn outcomes(checks: &[&CheckOutcome]) -> Table {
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
