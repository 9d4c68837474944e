//! The report of `check`.

use rollcast_study::{CheckOutcome, Forecast, Named};

use super::{sections, titled};
use crate::document::{Document, Tone};
use crate::units::several;

/// Each check's outcome, failures first, and how to see what went wrong.
pub fn checks(forecast: &Forecast) -> Document {
    let mut document = titled(forecast);
    let mut outcomes: Vec<&CheckOutcome> = forecast.checks.iter().collect();
    outcomes.sort_by_key(|check| check.passed);
    let failed = outcomes.iter().filter(|check| !check.passed).count();
    let total = several(outcomes.len(), "check");
    document.verdict(match failed {
        0 => Tone::Good.of(format!("PASS: {} of {total} passed.", outcomes.len())),
        _ => Tone::Bad.of(format!("FAIL: {failed} of {total} failed.")),
    });
    document.table(sections::outcomes(&outcomes));
    sections::unfinished(&mut document, forecast);

    let mut replays: Named<&CheckOutcome> = Named::new();
    for check in &outcomes {
        if let Some(command) = &check.replay {
            replays.entry(command.clone()).or_insert(check);
        }
    }
    if !replays.is_empty() {
        document.heading("Replay the worst runs");
        let lines = replays.iter().flat_map(|(command, check)| {
            [format!("# {}: {}", check.variant, check.check), command.clone()]
        });
        document.code(lines);
        sections::findings_by_variant(&mut document, &forecast.variants);
    }
    sections::assumptions(&mut document, forecast);
    document
}
