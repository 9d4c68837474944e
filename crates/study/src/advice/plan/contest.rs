//! Which of two plans is the better.

use std::cmp::Ordering;

use rollcast_ledger::{Metric, Role};

use super::route::Route;
use super::space::Choices;
use crate::advice::bench::Scores;
use crate::judge::{Judgement, Policy, weighed_as};
use crate::result::Change;

/// A plan with its rollouts.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) choices: Choices,
    pub(super) route: Route,
}

/// A candidate that has been through the final.
#[derive(Clone)]
pub(super) struct Finalist {
    pub(super) candidate: Candidate,
    /// Its runs once it is in place, and those of the rollout that ships it.
    pub(super) next: Scores,
    pub(super) planned: Scores,
    /// How many checks those two fail, on every run of both seeds once it is confirmed.
    pub(super) failures: usize,
}

/// What an alternative plan does without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Without {
    Nothing,
    TemporaryPods,
    NewSettings,
}

impl Without {
    pub(super) fn is_met_by(self, finalist: &Finalist) -> bool {
        match self {
            Self::Nothing => true,
            Self::TemporaryPods => finalist.next.mean(Metric::ExtraPodSeconds) < 1.0,
            Self::NewSettings => finalist.candidate.route.steps.is_empty(),
        }
    }
}

/// Whether `one` is enough better than `other` to be worth a change.
pub(super) fn is_better(
    one: &Finalist,
    other: &Finalist,
    today: &Finalist,
    without: Without,
) -> bool {
    let standing = |plan: &Finalist| {
        (without.is_met_by(plan), !is_ruled_out(plan, today), std::cmp::Reverse(plan.failures))
    };
    let by_harm = || {
        let per_rollout = one.candidate.route.rollouts() == other.candidate.route.rollouts();
        let planned = || {
            if per_rollout {
                harm_order(&one.planned.against(&other.planned))
            } else {
                Ordering::Equal
            }
        };
        harm_order(&one.next.against(&other.next)).then_with(planned)
    };
    standing(one).cmp(&standing(other)).then_with(by_harm).is_gt()
}

/// `Greater` for less harm. A lower cost alone is worth no change, and where clients wait less in
/// one way and longer in another, the downtime decides.
pub(super) fn harm_order(judgement: &Judgement) -> Ordering {
    let has = |changes: &[Change]| {
        changes.iter().any(|change| change.metric == Metric::DowntimeSeconds.name())
    };
    let gravest = judgement.gains.iter().chain(&judgement.costs).map(Change::role).min();
    match (gravest, judgement.preference()) {
        (None | Some(Role::Cost | Role::Detail), _) => Ordering::Equal,
        (Some(Role::Delay), Ordering::Equal) if judgement.new_dangers().next().is_none() => {
            has(&judgement.gains).cmp(&has(&judgement.costs))
        }
        (_, order) => order,
    }
}

/// Whether `plan` makes something that matters worse than today, with no check that asks for it.
pub(super) fn is_ruled_out(plan: &Finalist, today: &Finalist) -> bool {
    let judgement = plan.next.against(&today.next);
    let extent = |plan: &Finalist| plan.next.variant.shortfall().map(|(grade, _)| grade);
    // A handover repeats a few records, which is a small price for ten times as many on time.
    let spared = today.next.mean(Metric::DelayedMessages) - plan.next.mean(Metric::DelayedMessages);
    let is_small = |cost: &Change| {
        cost.metric == Metric::Duplicates.name() && 10.0 * (cost.to - cost.from) < spared
    };
    let cost = judgement.unexcused_cost(&[&judgement.gains, &judgement.possible_gains]);
    let is_harmful =
        cost.is_some_and(|cost| !is_small(cost)) || judgement.new_dangers().next().is_some();
    is_harmful && plan.next.failed.len() >= today.next.failed.len()
        || extent(plan) > extent(today) && today.next.variant.stuck_share() == 0.0
}

/// Whether `plan` has a gain over `lesser` that a reader would still care for, beside today's harm.
pub(super) fn is_worth_a_change(plan: &Finalist, lesser: &Finalist, today: &Finalist) -> bool {
    let is_weighty =
        |gain: &Change| gain.role() < Role::Delay || gain.metric == Metric::DowntimeSeconds.name();
    let is_large = |gain: &Change| {
        gain.is_harm()
            && (gain.to - gain.from).abs()
                >= 0.25 * today.next.variant.mean(&gain.metric).unwrap_or_default()
    };
    plan.next.against(&lesser.next).gains.iter().any(|gain| is_weighty(gain) || is_large(gain))
        || plan.planned.against(&lesser.planned).gains.iter().any(is_weighty)
}

/// Orders a heat, whose few runs prove nothing. Less is better.
pub(super) fn promise(plan: &Finalist) -> (usize, Vec<f64>) {
    let grave = Policy::metrics().filter(|metric| weighed_as(*metric) < Role::Delay);
    let badness = |scores: &Scores, metric: Metric| {
        if metric.higher_is_better() { -scores.mean(metric) } else { scores.mean(metric) }
    };
    // Counts go by their order of size, or a message more or less would outweigh all downtime.
    let mut order: Vec<f64> = grave
        .map(|metric| badness(&plan.next, metric))
        .map(|bad| if bad > 1.0 { libm::log2(bad).round() + 1.0 } else { bad })
        .collect();
    let shipping =
        plan.planned.mean(Metric::DowntimeSeconds) / plan.candidate.route.rollouts() as f64;
    order.extend([plan.next.mean(Metric::DowntimeSeconds), shipping]);
    (plan.failures, order)
}
