//! Changes to a scenario that must leave its scores alone, or not make them worse.

use rollcast_ledger::Metric::{self, *};
use rollcast_ledger::{Harm, Quantity};
use rollcast_validation::Trial;

use crate::world::World;
use crate::{for_all, is_near, run, score};

fn assert_same(one: &Trial, other: &Trial, metrics: impl IntoIterator<Item = Metric>) {
    let outcomes = [one, other].map(run);
    for metric in metrics {
        let [before, after] = outcomes.each_ref().map(|outcome| score(outcome, metric));
        assert!(is_near(before, after), "{metric} went from {before} to {after} in\n{other}");
    }
}

/// With no shedding and no splits, whose thresholds are absolute and whose work never ends.
fn unbalanced(world: &World, trial: Trial) -> Trial {
    let keys = ["loadBalancerSheddingEnabled", "loadBalancerAutoBundleSplitEnabled"];
    let keys = keys.iter().filter(|_| world.is_pulsar);
    keys.fold(trial, |trial, key| trial.set(format!("pulsar.conf.{key}=false")))
}

#[test]
fn a_later_step_that_changes_nothing_changes_no_score() {
    for_all("idle step", 2, |world, dice| {
        let trial = unbalanced(world, world.trial.clone());
        let later = trial.set(format!("faults=[{{at: {}m, surge: 1}}]", 1 + dice.roll(90)));
        let felt = [UnavailableSeconds, MaxOutageSeconds, MaxDelaySeconds, Moves, RolloutSeconds];
        assert_same(&trial, &later, felt.into_iter().chain(Harm::ALL.map(Harm::metric)));
    });
}

#[test]
fn a_variants_name_and_place_change_nothing() {
    for_all("variants", 4, |world, dice| {
        let trial = world.troubled(dice);
        let (own, other) = ("{kubernetes.minReadySeconds: 7}", "{traffic.scale: 2}");
        let first = trial.appended(&format!("variants: {{a: {own}, b: {other}}}")).variant("a");
        let last = trial.appended(&format!("variants: {{a: {other}, z: {own}}}")).variant("z");
        assert_same(&first, &last, Metric::ALL.iter().copied());
    });
}

#[test]
fn equivalent_spellings_change_nothing() {
    for_all("spellings", 4, |world, dice| {
        let trial = world.troubled(dice);
        let spelt = |[startup, schedule, scale]: [&str; 3]| {
            let trial = trial.set(format!("{}.timing.startup={startup}", world.block()));
            let trial = trial.set(format!("kubernetes.timing.schedule={schedule}"));
            trial.set(format!("traffic.scale={scale}"))
        };
        let other = [
            dice.pick(&["1m30s", "90000ms", "1.5m", "{min: 90s, max: 90s}"]),
            dice.pick(&["{p99: 0.5m, median: 5000ms}", "null"]),
            dice.pick(&["1.0", "1e0", "null"]),
        ];
        let plain = ["90s", "{median: 5s, p99: 30s}", "1"];
        assert_same(&spelt(plain), &spelt(other), Metric::ALL.iter().copied());
    });
}

#[test]
fn writing_down_what_is_assumed_changes_nothing() {
    for_all("assumptions", 4, |world, dice| {
        let trial = world.troubled(dice);
        let assumed = trial.resolve().unwrap().simulation.notes().assumed.clone();
        assert!(assumed.len() > 5);
        let write = |trial: Trial, guess: &rollcast_rollout::Assumption| {
            trial.set(format!("{}={}", guess.path, guess.value))
        };
        let written = assumed.iter().fold(trial.clone(), write);
        assert_eq!(written.resolve().unwrap().simulation.notes().assumed, []);
        assert_same(&trial, &written, Metric::ALL.iter().copied());
    });
}

#[test]
fn doubling_traffic_and_capacity_together_leaves_all_times_as_they_were() {
    for_all("doubling", 4, |world, dice| {
        let troubled = unbalanced(world, world.troubled(dice));
        // Two things in the real systems do not scale: a consumer waits for a whole record, and Pulsar
        // places an unknown bundle as if it had 100 messages a second. Heavy traffic dwarfs both.
        let scaled = |factor: u64| {
            let mut capacity = match world.is_pulsar {
                true => vec![
                    format!("pulsar.capacity.msg_rate={}", 100_000 * factor),
                    format!("pulsar.capacity.bandwidth={}MB/s", 1000 * factor),
                    format!("pulsar.client.maxPendingMessages={}", 1000 * factor),
                    format!("pulsar.client.memoryLimitBytes={}", (1 << 20) * factor),
                ],
                false => vec![
                    format!("kafka.timing.record={}us", 1000 / factor),
                    format!("kafka.consumer.max.poll.records={}", 500 * factor),
                ],
            };
            if world.has_tiers && !world.is_pulsar {
                capacity.extend([
                    format!("tiers.brokers.copy_rate={}MB/s", 50 * factor),
                    format!("tiers.brokers.recovery_rate={}MB/s", 50 * factor),
                    format!("kafka.broker.log.segment.bytes={}", 2_000_000 * factor),
                    format!("kafka.broker.replica.fetch.max.bytes={}", 1_000_000 * factor),
                    format!("kafka.broker.replica.fetch.response.max.bytes={}", 2_000_000 * factor),
                ]);
            }
            let trial = troubled.set(format!("traffic.scale={factor}"));
            capacity.into_iter().fold(trial, |trial, setting| trial.set(setting))
        };
        let is_time = |metric: &Metric| {
            matches!(metric.quantity(), Quantity::Seconds | Quantity::SummedSeconds)
        };
        let runs = [250, 500, 1000].map(|factor| scaled(factor).run(5).0);
        for metric in Metric::ALL.iter().copied().filter(is_time) {
            let times = runs.each_ref().map(|runs| runs.iter().map(|run| score(run, metric)));
            let times = times.map(Vec::from_iter);
            let agree = |sizes: &[Vec<f64>]| {
                let pairs = sizes[0].iter().zip(&sizes[1]);
                pairs.filter(|(a, b)| (*a - *b).abs() <= 0.1 + 0.01 * *a).count() >= 3
            };
            // One record more can put a fault on the other side of a poll. A time that depends on
            // the size moves at both doublings.
            assert!(times.windows(2).any(agree), "{metric} went {times:?} in\n{}", scaled(1000));
        }
    });
}

#[test]
fn an_easier_world_is_not_worse_beyond_noise() {
    const RUNS: u64 = 24;
    for_all("ease", 8, |world, dice| {
        let startup = |time| format!("{}.timing.startup={time}", world.block());
        let capacity = if world.is_pulsar {
            "pulsar.capacity.msg_rate=400000"
        } else {
            "kafka.timing.record=250us"
        };
        let trial = unbalanced(world, world.trial.set(startup("{median: 25s, p99: 45s}")));
        // A faster start overlaps more restarts unless the probes wait for it, so only the rollout's length must gain.
        let (easier, metric) = match dice.roll(2) {
            0 => (trial.set(startup("{median: 15s, p99: 27s}")), RolloutSeconds),
            _ => (trial.set(capacity), DowntimeSeconds),
        };
        let [before, after] = [&trial, &easier].map(|trial| trial.run(RUNS));
        let rises: Vec<f64> =
            after.values(metric).zip(before.values(metric)).map(|(a, b)| a - b).collect();
        let mean = rises.iter().sum::<f64>() / RUNS as f64;
        let variance =
            rises.iter().map(|rise| (rise - mean).powi(2)).sum::<f64>() / (RUNS - 1) as f64;
        let noise = 5.0 * (variance / RUNS as f64).sqrt() + 0.02 * before.mean(metric);
        assert!(mean <= noise, "{metric} rose by {mean} from {} in\n{easier}", before.mean(metric));
    });
}
