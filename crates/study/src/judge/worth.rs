//! What a change is worth: the harm that it removes, and the costs that rule it out.

use rollcast_ledger::{Metric, Role};

use super::policy::{Judgement, Policy};
use crate::result::Change;

/// The longest wait that an orderly handover of work takes.
const HANDOVER_SECONDS: f64 = 5.0;

impl Judgement {
    /// The gravest thing that a change makes worse, but for what its gains necessarily bring.
    pub(crate) fn unexcused_cost<'a>(&'a self, gains: &[&[Change]]) -> Option<&'a Change> {
        let gains_in = |role: Role| gains.iter().copied().flatten().any(|gain| gain.role() == role);
        let ends_crashes = (gains.iter().copied().flatten())
            .any(|gain| gain.metric == Metric::ContainerRestarts.name() && gain.to == 0.0);
        let is_excused = |cost: &Change| match cost.role() {
            // A rollout that now ends, or a backlog that now drains, does all of its work.
            Role::Delay | Role::Duplicates if gains_in(Role::Completion) => true,
            // Pods that no longer take their work by crashing each other must hand it over.
            Role::Delay if ends_crashes && cost.to <= HANDOVER_SECONDS => true,
            // A message that is no longer dropped waits, or is handled again.
            Role::Delay if cost.metric == Metric::MaxDelaySeconds.name() => {
                gains_in(Role::Loss) || gains_in(Role::FailedSends)
            }
            Role::Duplicates => gains_in(Role::Loss),
            _ => false,
        };
        self.costs
            .iter()
            .filter(|cost| cost.is_harm() && !is_excused(cost))
            .chain(self.new_dangers())
            .next()
    }

    /// Losses and failures where there were none. However rare, they are not put down to noise.
    pub(crate) fn new_dangers(&self) -> impl Iterator<Item = &Change> {
        self.possible_costs.iter().filter(|cost| cost.role() < Role::Delay && cost.from == 0.0)
    }
}

/// How much of each harm the `gains` remove, gravest first.
pub(crate) fn harm_removed(gains: &[Change]) -> Vec<f64> {
    let removed = |metric: Metric| {
        let own =
            gains.iter().find(|gain| gain.metric == metric.name() && gain.statistic == "mean");
        own.map_or(0.0, |gain| (gain.to - gain.from).abs())
    };
    Policy::metrics().map(removed).collect()
}

#[cfg(test)]
mod tests {
    use super::super::policy::tests::change;
    use super::*;

    #[test]
    fn a_cost_is_excused_only_by_a_gain_that_must_bring_it() {
        for ((gain, left), (cost, to), is_excused) in [
            (("completed", 1.0), ("downtime_seconds", 90.0), true),
            (("completed", 1.0), ("duplicates", 90.0), true),
            (("completed", 1.0), ("failed_sends", 90.0), false),
            (("container_restarts", 0.0), ("max_outage_seconds", 5.0), true),
            (("container_restarts", 0.0), ("max_outage_seconds", 6.0), false),
            (("container_restarts", 1.0), ("max_outage_seconds", 5.0), false),
            (("failed_sends", 0.0), ("max_delay_seconds", 90.0), true),
            (("failed_sends", 0.0), ("max_outage_seconds", 5.0), false),
            (("failed_sends", 0.0), ("duplicates", 90.0), false),
            (("lost_messages", 0.0), ("max_delay_seconds", 90.0), true),
            (("lost_messages", 0.0), ("duplicates", 90.0), true),
            (("duplicates", 0.0), ("max_delay_seconds", 90.0), false),
            (("duplicates", 0.0), ("rollout_seconds", 90.0), true),
        ] {
            let judgement = Judgement { costs: vec![change(cost, 1.0, to)], ..Default::default() };
            let unexcused = judgement.unexcused_cost(&[&[change(gain, 0.5, left)]]);
            assert_eq!(unexcused.is_none(), is_excused, "{gain} to {left}, {cost} to {to}");
        }
    }

    #[test]
    fn a_failure_where_there_was_none_is_never_put_down_to_noise() {
        let is_held_against = |metric, from| {
            let possible_costs = vec![change(metric, from, 9.0)];
            Judgement { possible_costs, ..Default::default() }.unexcused_cost(&[]).is_some()
        };
        assert!(is_held_against("failed_sends", 0.0) && is_held_against("lost_messages", 0.0));
        assert!(!is_held_against("failed_sends", 1.0) && !is_held_against("downtime_seconds", 0.0));
    }

    #[test]
    fn the_harm_removed_is_that_of_the_means_with_the_gravest_first() {
        let tail = Change { statistic: "p95".into(), ..change("max_outage_seconds", 90.0, 1.0) };
        let gains = [change("downtime_seconds", 9.0, 2.0), change("failed_sends", 5.0, 2.0), tail];
        let mut removed = harm_removed(&gains);
        removed.retain(|amount| *amount != 0.0);
        assert_eq!(removed, [3.0, 7.0]);
    }
}
