//! What counts as a difference between two sets of runs, and which differences weigh most.

use std::cmp::Ordering;

use rollcast_ledger::{Metric, Role};

use crate::result::{Change, Forecast, Standing, Variant};
use crate::statistics::{Estimate, ROUNDING};

/// A variant's runs, with the draws behind them.
#[derive(Clone, Copy)]
pub(crate) struct Runs<'a> {
    pub(crate) variant: &'a Variant,
    pub(crate) seed: u64,
    pub(crate) count: u32,
}

impl Forecast {
    pub(crate) fn runs_of<'a>(&self, variant: &'a Variant) -> Runs<'a> {
        let (seed, count) = self.sampling_of(variant);
        Runs { variant, seed, count }
    }
}

/// When a difference matters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// The share by which a mean must move, in place of each metric's own.
    pub(crate) tolerance: Option<f64>,
    /// How sure it must be that noise is not the cause.
    pub(crate) confidence: f64,
}

/// How one metric stands to its value in other runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Negligible,
    Gain,
    Cost,
    /// Large enough to matter, but noise could explain it.
    PerhapsGain,
    PerhapsCost,
}

/// How one set of runs stands to another. Each list has the gravest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    pub(crate) gains: Vec<Change>,
    pub(crate) costs: Vec<Change>,
    /// Differences that would matter, and that noise could explain.
    pub(crate) possible_gains: Vec<Change>,
    pub(crate) possible_costs: Vec<Change>,
}

/// The role that a metric is weighed in.
pub(crate) fn weighed_as(metric: Metric) -> Role {
    match metric {
        // A shedder that never rests costs clients a little time, and stops no rollout.
        Metric::Settled => Role::Delay,
        // A crash repeats work, and pages somebody, even where no client waits for it.
        Metric::ContainerRestarts => Role::Duplicates,
        _ => metric.role(),
    }
}

impl Change {
    /// The role that it is weighed in.
    pub(crate) fn role(&self) -> Role {
        Metric::from_name(&self.metric).map_or(Role::Detail, weighed_as)
    }

    /// Whether clients feel it.
    pub(crate) fn is_harm(&self) -> bool {
        self.role() < Role::Cost
    }
}

/// The least difference that anybody would act on: a share of the base's value, and an amount.
fn least_that_matters(metric: Metric) -> (f64, f64) {
    match metric {
        Metric::Completed | Metric::FallsBehind => (0.0, 0.0),
        Metric::Settled => (0.0, 0.1),
        Metric::LostMessages | Metric::SkippedMessages | Metric::FailedSends => (0.1, 0.5),
        Metric::DowntimeSeconds => (0.05, 0.02),
        Metric::MaxOutageSeconds | Metric::MaxDelaySeconds => (0.1, 0.25),
        Metric::Duplicates => (0.25, 10.0),
        Metric::RolloutSeconds | Metric::ExtraPodSeconds => (0.1, 10.0),
        Metric::ContainerRestarts => (0.25, 0.5),
        Metric::Moves => (0.1, 1.0),
        _ => (0.1, 0.0),
    }
}

/// A bad run's figure is noisier than a mean, and must move by this share.
const TAIL_SHARE: f64 = 0.25;

impl Policy {
    pub(crate) const USUAL: Self = Self { tolerance: None, confidence: 0.95 };

    /// The metrics that decide, gravest first.
    pub(crate) fn metrics() -> impl Iterator<Item = Metric> {
        use Role::{Completion, Cost, Delay, Duplicates, FailedSends, Loss};
        [Completion, Loss, FailedSends, Delay, Duplicates, Cost].into_iter().flat_map(|role| {
            Metric::ALL.iter().copied().filter(move |metric| weighed_as(*metric) == role)
        })
    }

    pub(crate) fn judge(self, candidate: Runs, base: Runs) -> Judgement {
        let mut judgement = Judgement::default();
        for metric in Self::metrics() {
            let summaries = [base, candidate].map(|runs| runs.variant.metrics.get(metric.name()));
            let [Some(from), Some(to)] = summaries else { continue };
            let change = |statistic: &str, from, to| Change {
                metric: metric.name().to_owned(),
                statistic: statistic.to_owned(),
                from,
                to,
            };
            let (mean, tail) = (self.shift(metric, candidate, base), tail(metric, candidate, base));
            let is_told_by_tail = tail != Shift::Negligible && tail != mean;
            if !is_told_by_tail || matches!(mean, Shift::Gain | Shift::Cost) {
                judgement.add(mean, || change("mean", from.mean, to.mean));
            }
            if is_told_by_tail {
                judgement.add(tail, || change("p95", from.p95, to.p95));
            }
        }
        judgement
    }

    /// How the mean of `metric`, which both have, has moved.
    pub(crate) fn shift(self, metric: Metric, candidate: Runs, base: Runs) -> Shift {
        let [from, to] = [base, candidate].map(|runs| runs.variant.metrics[metric.name()].mean);
        let (share, amount) = least_that_matters(metric);
        let share = if share > 0.0 { self.tolerance.unwrap_or(share) } else { share };
        if (to - from).abs() <= (share * from.abs()).max(amount).max(ROUNDING) {
            return Shift::Negligible;
        }
        // One stuck run proves that a rollout can get stuck.
        let flawless = f64::from(metric.higher_is_better());
        let is_proof = weighed_as(metric) == Role::Completion && [from, to].contains(&flawless);
        let is_clear = is_proof
            || difference(metric, candidate, base).is_some_and(|estimate| {
                let [low, high] = estimate.interval(self.confidence);
                low > ROUNDING || high < -ROUNDING
            });
        match ((to > from) == metric.higher_is_better(), is_clear) {
            (true, true) => Shift::Gain,
            (true, false) => Shift::PerhapsGain,
            (false, true) => Shift::Cost,
            (false, false) => Shift::PerhapsCost,
        }
    }

    /// Whether `one` is to be preferred to `other`.
    pub(crate) fn beats(self, one: Runs, other: Runs) -> bool {
        self.judge(one, other).preference() == Ordering::Greater
    }
}

/// Each run's value in both, if they shared their draws.
fn pairs<'a>(metric: Metric, one: Runs<'a>, other: Runs<'a>) -> Option<[&'a [f64]; 2]> {
    let samples = |runs: Runs<'a>| runs.variant.samples.get(metric.name()).map(Vec::as_slice);
    // A sweep's verdict must not depend on whether it kept its runs.
    let is_paired = one.seed == other.seed && one.variant.point.or(other.variant.point).is_none();
    let both = [samples(one)?, samples(other)?];
    (is_paired && both.iter().all(|samples| !samples.is_empty())).then_some(both)
}

/// The candidate's mean minus the base's. Two single runs say nothing about noise.
fn difference(metric: Metric, candidate: Runs, base: Runs) -> Option<Estimate> {
    let behind = |runs: Runs| Estimate::behind(&runs.variant.metrics[metric.name()], runs.count);
    Some(match (candidate.count, base.count, pairs(metric, candidate, base)) {
        (1, 1, _) => return None,
        // One run has no spread of its own, and is no less noisy for that.
        (_, 1, _) => behind(candidate).minus(behind(candidate).one_more(behind(base).mean)),
        (1, ..) => behind(base).one_more(behind(candidate).mean).minus(behind(base)),
        (.., Some([new, old])) => Estimate::paired(new, old),
        _ => behind(candidate).minus(behind(base)),
    })
}

/// How the longest waits of the bad runs have moved, which a mean can hide.
fn tail(metric: Metric, candidate: Runs, base: Runs) -> Shift {
    let is_a_wait = matches!(metric, Metric::MaxOutageSeconds | Metric::MaxDelaySeconds);
    let Some([new, old]) = pairs(metric, candidate, base).filter(|_| is_a_wait) else {
        return Shift::Negligible;
    };
    let [from, to] = [base, candidate].map(|runs| runs.variant.metrics[metric.name()].p95);
    if (to - from).abs() <= (TAIL_SHARE * from.min(to)).max(least_that_matters(metric).1) {
        return Shift::Negligible;
    }
    // McNemar's test, on which of the two lies beyond the midpoint in each run.
    let midpoint = f64::midpoint(from, to);
    let alone = |one: &[f64], other: &[f64]| {
        one.iter().zip(other).filter(|(a, b)| **a > midpoint && **b <= midpoint).count() as f64
    };
    let (worse, better) = (alone(new, old), alone(old, new));
    match (worse - better) / (worse + better).max(1.0).sqrt() {
        1.96.. if to > from => Shift::Cost,
        ..-1.96 if to < from => Shift::Gain,
        // Few runs are that bad, so the test is weak. Twice the wait must not pass for none.
        _ if to > 2.0 * from => Shift::PerhapsCost,
        _ => Shift::Negligible,
    }
}

fn gravest(changes: &[Change]) -> Role {
    changes.first().map_or(Role::Detail, Change::role)
}

impl Judgement {
    fn add(&mut self, shift: Shift, change: impl FnOnce() -> Change) {
        match shift {
            Shift::Negligible => {}
            Shift::Gain => self.gains.push(change()),
            Shift::Cost => self.costs.push(change()),
            Shift::PerhapsGain => self.possible_gains.push(change()),
            Shift::PerhapsCost => self.possible_costs.push(change()),
        }
    }

    /// `Greater` if the gravest difference is a gain, `Less` if it is a cost.
    pub(crate) fn preference(&self) -> Ordering {
        let (gain, cost) = (gravest(&self.gains), gravest(&self.costs));
        // A lower cost settles nothing while it is open which does more harm.
        let open = |possible: &[Change], role: Role| {
            let doubt = gravest(possible);
            doubt < role && (doubt < Role::Delay || role == Role::Cost)
        };
        match cost.cmp(&gain) {
            Ordering::Greater if open(&self.possible_costs, gain) => Ordering::Equal,
            Ordering::Less if open(&self.possible_gains, cost) => Ordering::Equal,
            order => order,
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        let (gain, cost) = (gravest(&self.gains), gravest(&self.costs));
        // The waits of a rollout that never ends cannot be set against those of one that does.
        let outweighed = |role: Role, other: Role| match other {
            Role::Completion => role > Role::FailedSends,
            _ => role >= Role::Cost && other < Role::Cost,
        };
        let has_gain = gain != Role::Detail && !outweighed(gain, cost);
        let has_cost = cost != Role::Detail && !outweighed(cost, gain);
        let is_open = gravest(&self.possible_gains).min(gravest(&self.possible_costs)) < Role::Cost;
        let has_worse_tail = self.possible_costs.iter().any(|cost| cost.statistic == "p95");
        match (has_gain, has_cost, self.preference()) {
            (true, false, _) if has_worse_tail => Standing::Unsure,
            (true, true, _) if gain < Role::Cost || !is_open => Standing::Mixed,
            (true, false, Ordering::Greater) => Standing::Better,
            (false, true, Ordering::Less) => Standing::Worse,
            (false, false, _) if !is_open => Standing::Same,
            _ => Standing::Unsure,
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// 20 runs of each metric, within a percent of its value.
    pub(crate) fn variant(name: &str, means: &[(&str, f64)]) -> Variant {
        let spread = |&(metric, mean): &(_, f64)| {
            let wobble = if ["completed", "old_pods"].contains(&metric) { 0.0 } else { 0.001 };
            let runs = (0..20).map(|run| mean * (1.0 + wobble * (f64::from(run) - 9.5)));
            (metric, runs.collect::<Vec<f64>>())
        };
        Variant::from_samples(name, means.iter().map(spread))
    }

    fn judge(candidate: &Variant, base: &Variant) -> Judgement {
        let count = candidate.samples[0].len() as u32;
        let runs = |variant| Runs { variant, seed: 1, count };
        Policy::USUAL.judge(runs(candidate), runs(base))
    }

    fn outcome(metrics: [&str; 2], base: [f64; 2], candidate: [f64; 2]) -> (Standing, Ordering) {
        let of = |[a, b]: [f64; 2]| variant("", &[(metrics[0], a), (metrics[1], b)]);
        let judgement = judge(&of(candidate), &of(base));
        (judgement.standing(), judgement.preference())
    }

    #[test]
    fn the_gravest_difference_decides_and_a_lesser_one_makes_it_mixed() {
        let order = ["lost_messages", "failed_sends", "downtime_seconds", "duplicates"];
        for pair in order.windows(2) {
            let found = |base, candidate| outcome([pair[0], pair[1]], base, candidate);
            assert_eq!(found([100.0, 100.0], [0.0, 900.0]), (Standing::Mixed, Ordering::Greater));
            assert_eq!(found([0.0, 900.0], [100.0, 100.0]), (Standing::Mixed, Ordering::Less));
            assert_eq!(found([100.0, 100.0], [0.0, 100.0]), (Standing::Better, Ordering::Greater));
        }
    }

    #[test]
    fn a_stuck_rollout_is_worse_however_little_downtime_it_has() {
        let found = outcome(["completed", "downtime_seconds"], [1.0, 9.0], [0.0, 0.0]);
        assert_eq!(found, (Standing::Worse, Ordering::Less));
    }

    #[test]
    fn a_restless_shedder_weighs_less_than_a_failed_send_and_a_crash_more_than_time() {
        let restless = outcome(["settled", "failed_sends"], [1.0, 100.0], [0.0, 0.0]);
        assert_eq!(restless, (Standing::Mixed, Ordering::Greater));
        let crashing =
            outcome(["container_restarts", "rollout_seconds"], [0.0, 900.0], [3.0, 100.0]);
        assert_eq!(crashing, (Standing::Worse, Ordering::Less));
    }

    #[test]
    fn cost_decides_only_between_equal_harms() {
        let found = |base, new| outcome(["downtime_seconds", "rollout_seconds"], base, new).0;
        assert_eq!(found([9.0, 100.0], [3.0, 900.0]), Standing::Better);
        assert_eq!(found([9.0, 100.0], [9.0, 900.0]), Standing::Worse);
        assert_eq!(found([9.0, 100.0], [9.2, 105.0]), Standing::Same);
    }

    #[test]
    fn a_better_mean_with_worse_bad_runs_is_mixed() {
        let outages = |usual, bad| {
            let runs: Vec<f64> = (0..100).map(|run| if run < 8 { bad } else { usual }).collect();
            Variant::from_samples("", [("max_outage_seconds", runs)])
        };
        let judgement = judge(&outages(10.0, 78.0), &outages(40.0, 50.0));

        assert_eq!(judgement.standing(), Standing::Mixed);
        assert_eq!((&*judgement.costs[0].statistic, judgement.costs[0].to), ("p95", 78.0));
    }

    #[test]
    fn a_better_mean_is_not_called_better_while_its_bad_runs_may_be_far_worse() {
        let outages = |usual, bad: std::ops::Range<u32>| {
            let runs: Vec<f64> =
                (0..100).map(|run| if bad.contains(&run) { 78.0 } else { usual }).collect();
            Variant::from_samples("", [("max_outage_seconds", runs)])
        };
        assert_eq!(judge(&outages(2.0, 0..6), &outages(14.0, 90..92)).standing(), Standing::Unsure);
    }

    #[test]
    fn too_few_runs_leave_it_unsure() {
        let of = |runs: &[f64]| Variant::from_samples("", [("downtime_seconds", runs)]);
        assert_eq!(judge(&of(&[1.0]), &of(&[9.0])).standing(), Standing::Unsure);
        assert_eq!(judge(&of(&[1.0, 9.0]), &of(&[9.0, 8.0])).standing(), Standing::Unsure);
        assert_eq!(judge(&of(&[9.0]), &of(&[9.0])).standing(), Standing::Same);
    }

    fn shift(metric: Metric, from: &[f64], to: &[f64]) -> Shift {
        shift_under(Policy::USUAL, 1, metric, from, to)
    }

    /// The base's draws are those of seed 1.
    fn shift_under(policy: Policy, seed: u64, metric: Metric, from: &[f64], to: &[f64]) -> Shift {
        let [old, new] = [from, to].map(|runs| Variant::from_samples("", [(metric.name(), runs)]));
        let candidate = Runs { variant: &new, seed, count: to.len() as u32 };
        policy.shift(metric, candidate, Runs { variant: &old, seed: 1, count: from.len() as u32 })
    }

    #[test]
    fn a_rise_matters_beyond_both_its_metrics_share_and_its_amount() {
        for (metric, small, large) in [
            (Metric::FailedSends, 0.5, 1100.0),
            (Metric::DowntimeSeconds, 0.02, 1050.0),
            (Metric::MaxOutageSeconds, 0.25, 1100.0),
            (Metric::Duplicates, 10.0, 1250.0),
            (Metric::RolloutSeconds, 10.0, 1100.0),
            (Metric::ContainerRestarts, 0.5, 1250.0),
            (Metric::Moves, 1.0, 1100.0),
            (Metric::FallsBehind, 0.0, 1000.0),
        ] {
            for (from, limit) in [(0.0, small), (1000.0, large)] {
                let found = [limit, limit + 0.001].map(|to| shift(metric, &[from; 2], &[to; 2]));
                assert_eq!(found, [Shift::Negligible, Shift::Cost], "{metric} from {from}");
            }
        }
        let settled = [0.42, 0.38].map(|to| shift(Metric::Settled, &[0.5; 2], &[to; 2]));
        assert_eq!(settled, [Shift::Negligible, Shift::Cost]);
    }

    #[test]
    fn a_tolerance_replaces_each_share_but_excuses_no_stuck_run() {
        let lenient = Policy { tolerance: Some(0.5), ..Policy::USUAL };
        let downtime = |to| shift_under(lenient, 1, Metric::DowntimeSeconds, &[10.0; 2], &[to; 2]);
        assert_eq!([14.0, 16.0].map(downtime), [Shift::Negligible, Shift::Cost]);

        let stuck = shift_under(lenient, 1, Metric::Completed, &[1.0; 4], &[1.0, 1.0, 1.0, 0.0]);
        assert_eq!(stuck, Shift::Cost);
    }

    #[test]
    fn one_stuck_run_is_proof_only_against_none() {
        let [once, twice] = [[1.0, 1.0, 1.0, 0.0], [0.0, 0.0, 1.0, 1.0]];
        assert_eq!(shift(Metric::Completed, &once, &[1.0; 4]), Shift::Gain);
        assert_eq!(shift(Metric::Completed, &once, &twice), Shift::PerhapsCost);
        assert_eq!(
            shift(Metric::FailedSends, &[0.0; 4], &[9.0, 0.0, 0.0, 0.0]),
            Shift::PerhapsCost
        );
    }

    #[test]
    fn shared_draws_show_a_difference_that_the_spread_would_hide() {
        let (old, new) = ([10.0, 50.0, 90.0], [0.0, 40.0, 80.0]);
        let under = |seed| shift_under(Policy::USUAL, seed, Metric::DowntimeSeconds, &old, &new);
        assert_eq!([1, 2].map(under), [Shift::Gain, Shift::PerhapsGain]);
    }

    #[test]
    fn a_single_run_is_held_to_the_spread_of_the_other_side() {
        let usual: Vec<f64> = (0..100).map(f64::from).collect();
        let both_ways = |alone: f64| {
            let shift = |from: &[f64], to: &[f64]| shift(Metric::DowntimeSeconds, from, to);
            [shift(&usual, &[alone]), shift(&[alone], &usual)]
        };
        assert_eq!(both_ways(90.0), [Shift::PerhapsCost, Shift::PerhapsGain]);
        assert_eq!(both_ways(200.0), [Shift::Cost, Shift::Gain]);
    }

    #[test]
    fn bad_runs_differ_if_they_are_a_quarter_longer_and_too_many_for_chance() {
        use Shift::{Cost, Gain, Negligible, PerhapsCost};
        let outages = |(bad, seconds): (std::ops::Range<u32>, f64)| {
            let runs = (0..40).map(|run| if bad.contains(&run) { seconds } else { 10.0 });
            Variant::from_samples("", [("max_outage_seconds", Vec::from_iter(runs))])
        };
        for (old, new, expected) in [
            ((0..8, 40.0), (0..8, 50.0), Negligible),
            ((0..8, 40.0), (0..8, 51.0), Cost),
            ((0..8, 51.0), (0..8, 40.0), Gain),
            ((0..3, 40.0), (0..3, 80.0), Negligible),
            ((0..3, 40.0), (0..3, 81.0), PerhapsCost),
            ((0..3, 81.0), (0..3, 40.0), Negligible),
            ((0..4, 40.0), (0..4, 60.0), Cost),
            // Runs that are bad in the other variant alone count against the difference.
            ((0..2, 500.0), (2..7, 60.0), Negligible),
            ((0..2, 500.0), (2..12, 60.0), Cost),
        ] {
            let case = format!("{old:?} to {new:?}");
            let [old, new] = [old, new].map(outages);
            let runs = |variant| Runs { variant, seed: 1, count: 40 };
            assert_eq!(tail(Metric::MaxOutageSeconds, runs(&new), runs(&old)), expected, "{case}");
        }
    }

    #[test]
    fn a_tail_that_moves_with_the_mean_is_not_told_twice() {
        let of = |seconds| variant("", &[("max_outage_seconds", seconds)]);
        let costs = judge(&of(90.0), &of(9.0)).costs;
        assert_eq!(Vec::from_iter(costs.iter().map(|cost| &*cost.statistic)), ["mean"]);
    }

    pub(crate) fn change(metric: &str, from: f64, to: f64) -> Change {
        Change { metric: metric.into(), statistic: "mean".into(), from, to }
    }

    #[test]
    fn a_doubt_leaves_it_open_if_it_is_graver_than_what_would_decide() {
        use Ordering::{Equal, Greater, Less};
        use Standing::{Better, Mixed, Same, Unsure, Worse};
        let [stuck, failed, wait, twice, time] =
            ["completed", "failed_sends", "downtime_seconds", "duplicates", "rollout_seconds"];
        // A gain, a cost, a possible gain and a possible cost.
        for (metrics, expected) in [
            ([wait, "", "", failed], (Unsure, Equal)),
            ([wait, "", "", wait], (Better, Greater)),
            ([failed, "", "", failed], (Better, Greater)),
            ([twice, "", "", wait], (Better, Greater)),
            ([time, "", "", twice], (Unsure, Equal)),
            ([time, "", "", time], (Better, Greater)),
            ([time, time, "", ""], (Mixed, Equal)),
            ([time, time, "", wait], (Unsure, Equal)),
            ([wait, wait, "", failed], (Mixed, Equal)),
            ([stuck, failed, "", ""], (Mixed, Greater)),
            (["", "", "", time], (Same, Equal)),
        ] {
            let [gains, costs, possible_gains, possible_costs] = metrics.map(|metric| {
                Vec::from_iter((!metric.is_empty()).then(|| change(metric, 1.0, 2.0)))
            });
            let forth = Judgement { gains, costs, possible_gains, possible_costs };
            assert_eq!((forth.standing(), forth.preference()), expected, "{metrics:?}");

            let Judgement { gains, costs, possible_gains, possible_costs } = forth;
            let (possible_gains, possible_costs) = (possible_costs, possible_gains);
            let back = Judgement { gains: costs, costs: gains, possible_gains, possible_costs };
            let mirrored = if expected.0 == Better {
                (Worse, Less)
            } else {
                (expected.0, expected.1.reverse())
            };
            assert_eq!((back.standing(), back.preference()), mirrored, "{metrics:?} reversed");
        }
    }
}
