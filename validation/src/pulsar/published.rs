//! The model beside other people's measurements. Their set-ups are only partly known.

use std::collections::BTreeSet;

use rollcast_engine::Span;
use rollcast_ledger::timeline::Ownership;
use rollcast_ledger::{Metric, Timeline};
use rollcast_rollout::Run;
use serde_json::{Value, json};

use crate::trial::{Runs, Trial};

const RUNS: u64 = 100;

/// Each figure with its set-up, what was published and what the model gives.
pub(super) fn rows() -> String {
    let rows = [
        (
            "O1",
            "A broker's pod is killed; 3 brokers behind proxies, a 30 s session",
            "Clients back after 51 s, or about 100 s",
            crash(),
        ),
        (
            "B1",
            "ThresholdShedder with LeastResourceUsageWithWeight; 5 brokers go from idle to 62, 61, 35, 69 and 42% CPU",
            "Stable after 22 min and 8 unloads",
            threshold(),
        ),
        (
            "B2",
            "AvgShedder; 5 brokers at 38.5 to 63% CPU",
            "One round after 8 min, of 3 bundles. Traffic ratio from 2.5 to 1.5",
            avg(),
        ),
        (
            "B3",
            "AvgShedder; one of 5 brokers stops",
            "Its 3 bundles went to 3 brokers, and no shedding followed",
            avg_after_stop(),
        ),
        (
            "B4",
            "UniformLoadShedder; 4 brokers",
            "One round took the traffic ratio from 2.5 to 1.2; stable within 5 min",
            uniform(),
        ),
    ];
    rows.map(|(name, set_up, published, model)| {
        format!("| {name} | {set_up} | {published} | {model} |\n")
    })
    .concat()
}

fn crash() -> String {
    let trial = Trial::new(
        "pulsar: {release: '2.10', proxy: true, start_guard: true, namespaces: [{name: a/b, bundles: 12, msg_rate: 4000}]}\n\
         rollout: {strategy: none}\nfaults: [{at: 0s, kill: follower}]",
    );
    let longest =
        |trial: Trial| -> Vec<f64> { trial.run(RUNS).values(Metric::MaxOutageSeconds).collect() };
    let consumers = median(longest(trial.set("pulsar.client.sendTimeoutMs=600000")));
    let late: Vec<f64> =
        longest(trial).into_iter().filter(|&seconds| seconds > 1.25 * consumers).collect();
    format!(
        "{consumers:.0} s for clients that only double their wait. With the default send timeout, {:.0} s in {} runs of {RUNS}",
        median(late.clone()),
        late.len(),
    )
}

fn threshold() -> String {
    let cpu = [62.0, 61.0, 35.0, 69.0, 42.0];
    // 340 MiB/s in all, in proportion to the CPU.
    let brokers = cpu.map(|cpu| (cpu * 340.0 / 269.0, cpu));
    let cluster = Cluster::new(&brokers, 16, "ThresholdShedder", "LeastResourceUsageWithWeight");
    cluster
        .describe(&cluster.trial.set("traffic.scale=0.001").set("faults=[{at: 0s, surge: 1000}]"))
}

fn avg() -> String {
    let brokers = [(45.0, 38.5), (52.0, 45.6), (90.0, 49.4), (82.0, 54.0), (105.0, 63.0)];
    let cluster = Cluster::new(&brokers, 64, "AvgShedder", "AvgShedder");
    cluster.describe(&cluster.trial.set("pulsar.conf.maxUnloadPercentage=0.5"))
}

fn avg_after_stop() -> String {
    let cluster = Cluster::new(&[(75.0, 50.0); 5], 15, "AvgShedder", "AvgShedder");
    let stopped =
        cluster.trial.set("rollout={strategy: scripted, steps: [{at: 0s, stop: broker-4}]}");
    let describe = |release: &str| {
        let runs = traced(&stopped.set(format!("pulsar.release='{release}'")));
        let heirs = |timeline| {
            moves(timeline).take(3).map(|change| change.owner).collect::<BTreeSet<_>>().len() as f64
        };
        let shed = runs.values(Metric::SheddingMoves).filter(|&moves| moves > 0.0).count();
        let mean = timelines(&runs).map(heirs).sum::<f64>() / RUNS as f64;
        format!(
            "Release {release}: {mean:.1} brokers on average, and shedding in {shed} runs of {RUNS}"
        )
    };
    format!("{}. {}", describe("5.0"), describe("4.0"))
}

fn uniform() -> String {
    let brokers = [(40.0, 25.0), (70.0, 45.0), (70.0, 45.0), (100.0, 30.0)];
    let cluster = Cluster::new(&brokers, 64, "UniformLoadShedder", "LeastLongTermMessageRate");
    let with_share = |share: f64| {
        cluster.describe(&cluster.trial.set(format!("pulsar.conf.maxUnloadPercentage={share}")))
    };
    format!("{}. With `maxUnloadPercentage` 0.5: {}", with_share(0.2), with_share(0.5))
}

/// Brokers with given traffic and CPU, on bundles of about equal size.
struct Cluster {
    trial: Trial,
    /// Each bundle's messages a second.
    rates: Vec<f64>,
    brokers: usize,
}

impl Cluster {
    /// Each broker's MiB/s in, and its CPU in percent.
    fn new(brokers: &[(f64, f64)], bundles: u32, shedder: &str, placement: &str) -> Self {
        let total: f64 = brokers.iter().map(|(traffic, _)| traffic).sum();
        let (mut listed, mut rates, mut sizes) = (Vec::new(), Vec::new(), Vec::<Value>::new());
        for (ordinal, &(traffic, cpu)) in brokers.iter().enumerate() {
            let (count, rate) = ((traffic / total * f64::from(bundles)).round(), traffic * 1024.0);
            sizes.push(json!({"count": 1, "capacity": {"msg_rate": 2.0 * rate / (cpu / 100.0)}}));
            for _ in 0..count as u32 {
                let range =
                    format!("{:#010x}_{:#010x}", listed.len() << 24, (listed.len() + 1) << 24);
                listed.push(json!({"range": range, "owner": format!("broker-{ordinal}"), "msg_rate": rate / count}));
                rates.push(rate / count);
            }
        }
        let conf = json!({
            "loadBalancerLoadSheddingStrategy": shedder,
            "loadBalancerLoadPlacementStrategy": placement,
            "loadBalancerAutoBundleSplitEnabled": false,
            "loadBalancerDistributeBundlesEvenlyEnabled": false,
        });
        let pulsar = json!({"release": "4.0", "brokers": sizes, "conf": conf, "namespaces": [{"name": "a/b", "bundles": listed}]});
        let trial =
            Trial::new(json!({"pulsar": pulsar, "rollout": {"strategy": "none"}}).to_string());
        Self { trial, rates, brokers: brokers.len() }
    }

    /// The medians over the runs.
    fn describe(&self, trial: &Trial) -> String {
        let runs = traced(trial);
        let over_runs =
            |figure: &dyn Fn(&Timeline) -> f64| median(timelines(&runs).map(figure).collect());
        let minutes = |change: Option<&Ownership>| {
            change.map_or(0.0, |change| change.at.as_secs_f64() / 60.0)
        };
        let rounds = |timeline: &Timeline| {
            let times: Vec<_> = moves(timeline).map(|change| change.at).collect();
            times.chunk_by(|&one, &next| next - one < Span::from_secs(30)).count() as f64
        };
        format!(
            "Unloads: {:.0}, in rounds: {:.0}, from minute {:.0} to minute {:.0}. Traffic ratio from {:.1} to {:.1}",
            over_runs(&|timeline| moves(timeline).count() as f64),
            over_runs(&rounds),
            over_runs(&|timeline| minutes(moves(timeline).next())),
            over_runs(&|timeline| minutes(moves(timeline).last())),
            over_runs(&|timeline| self.traffic_ratio(&timeline.ownership[..self.rates.len()])),
            over_runs(&|timeline| self.traffic_ratio(&timeline.ownership)),
        )
    }

    /// The busiest broker's traffic over the quietest one's, after these changes.
    fn traffic_ratio(&self, changes: &[Ownership]) -> f64 {
        let (mut owners, mut traffic) = (vec![0; self.rates.len()], vec![0.0; self.brokers]);
        changes.iter().for_each(|change| owners[change.unit.0 as usize] = change.owner.0 as usize);
        owners.into_iter().zip(&self.rates).for_each(|(owner, rate)| traffic[owner] += rate);
        traffic.sort_by(f64::total_cmp);
        traffic[self.brokers - 1] / traffic[0]
    }
}

fn traced(trial: &Trial) -> Runs {
    trial.run_each((0..RUNS).map(|index| Run::new(1, index).traced()))
}

fn timelines(runs: &Runs) -> impl Iterator<Item = &Timeline> {
    runs.0.iter().filter_map(|run| run.timeline.as_ref())
}

fn moves(timeline: &Timeline) -> impl Iterator<Item = &Ownership> {
    timeline.ownership.iter().filter(|change| change.reason.is_some())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
