//! Go, caution or no-go for one variant, and why.

use rollcast_ledger::{Metric, Role};

use crate::result::{CheckKind, CheckOutcome, Decision, Variant};
use crate::words::{amount, in_runs};

/// Less than this is what rounding leaves of a fluid count.
const TRACE: f64 = 1e-6;

/// Gives `variant` its decision, from its `runs` and its own `checks`.
pub(crate) fn decide<'a>(
    variant: &mut Variant,
    runs: u32,
    checks: impl IntoIterator<Item = &'a CheckOutcome>,
) {
    let mut reasons = Vec::new();
    if variant.stuck_share() > 0.0 {
        let waits = variant.waiting_for.keys().next().map(|what| format!(", waiting for {what}"));
        let share = in_runs(variant.stuck_share(), runs);
        reasons.push(format!("It gets stuck{share}{}.", waits.unwrap_or_default()));
    }
    if let Some(share) = variant.mean(Metric::FallsBehind.name()).filter(|share| *share > 0.0) {
        let share = if share < 1.0 { in_runs(share, runs) } else { String::new() };
        reasons.push(format!("It never catches up{share}."));
    }
    let failed: Vec<_> = checks.into_iter().filter(|check| !check.passed).collect();
    reasons.extend(failed.iter().filter_map(|check| failure(check)));
    reasons.extend(Metric::ALL.iter().filter_map(|metric| lost_or_failed(variant, *metric, runs)));
    variant.decision = Some(match (failed.is_empty(), reasons.is_empty()) {
        (false, _) => Decision::NoGo,
        (true, false) => Decision::Caution,
        (true, true) => Decision::Go,
    });
    variant.reasons = reasons;
}

fn failure(check: &CheckOutcome) -> Option<String> {
    let [value, limit] = [check.value, check.limit].map(|value| amount(&check.metric, value));
    let title = Metric::from_name(&check.metric).map_or(check.metric.as_str(), |m| m.title());
    match check.kind {
        CheckKind::Completion => None,
        CheckKind::Baseline => {
            Some(format!("It is worse than the baseline in {title}: {value} against {limit}."))
        }
        CheckKind::Threshold => Some(format!("It fails the check {}, at {value}.", check.check)),
    }
}

fn lost_or_failed(variant: &Variant, metric: Metric, runs: u32) -> Option<String> {
    let summary = variant.metrics.get(metric.name()).filter(|summary| summary.max > TRACE)?;
    let count = match summary.p50 > TRACE {
        true if runs == 1 => amount(metric.name(), summary.mean.ceil()),
        true => format!("about {}", amount(metric.name(), summary.mean.ceil())),
        false => format!("up to {}", amount(metric.name(), summary.max.ceil())),
    };
    let when = if summary.p50 > TRACE { "" } else { " in some runs" };
    match metric.role() {
        Role::Loss if metric == Metric::SkippedMessages => {
            Some(format!("It skips {count} messages{when}."))
        }
        Role::Loss => Some(format!("It loses {count} messages{when}.")),
        Role::FailedSends => Some(format!("It fails {count} sends{when}.")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decided(metric: &str, runs: &[f64], checks: &[CheckOutcome]) -> (Decision, String) {
        let mut variant = Variant::from_samples("", [(metric, runs)]);
        decide(&mut variant, runs.len() as u32, checks);
        (variant.decision.unwrap(), variant.reasons.join(" "))
    }

    #[test]
    fn what_cannot_be_made_good_later_is_a_caution_and_says_how_often() {
        for (metric, runs, reason) in [
            ("completed", &[1.0, 0.0][..], "It gets stuck in 50% of runs."),
            ("falls_behind", &[1.0, 0.0], "It never catches up in 50% of runs."),
            ("falls_behind", &[1.0, 1.0], "It never catches up."),
            ("lost_messages", &[2.5], "It loses 3 messages."),
            ("skipped_messages", &[4.0, 6.0], "It skips about 5 messages."),
            ("failed_sends", &[0.0, 0.0, 9.0], "It fails up to 9 sends in some runs."),
            ("failed_sends", &[TRACE, TRACE, 9.0], "It fails up to 9 sends in some runs."),
        ] {
            assert_eq!(decided(metric, runs, &[]), (Decision::Caution, reason.into()));
        }
        for (metric, value) in [
            ("completed", 1.0),
            ("falls_behind", 0.0),
            ("failed_sends", TRACE),
            ("duplicates", 9.0),
        ] {
            assert_eq!(decided(metric, &[value], &[]), (Decision::Go, String::new()));
        }
    }

    #[test]
    fn only_a_failed_check_is_a_no_go() {
        let check = |kind, passed| {
            let (check, metric) = ("moves.max < 4".into(), "moves".into());
            let outcome = CheckOutcome {
                check,
                kind,
                metric,
                value: 7.0,
                limit: 4.0,
                passed,
                ..Default::default()
            };
            decided("moves", &[7.0], &[outcome])
        };
        assert_eq!(check(CheckKind::Threshold, true), (Decision::Go, String::new()));
        for (kind, reason) in [
            (CheckKind::Threshold, "It fails the check moves.max < 4, at 7."),
            (CheckKind::Baseline, "It is worse than the baseline in moves: 7 against 4."),
            (CheckKind::Completion, ""),
        ] {
            assert_eq!(check(kind, false), (Decision::NoGo, reason.into()));
        }
    }
}
