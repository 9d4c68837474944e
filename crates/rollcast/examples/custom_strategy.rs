//! Scores a rollout procedure of our own against the built-in ones.
//!
//! `cargo run --release --example custom_strategy`

use std::time::Duration;

use rollcast::{Cluster, Progress, Scenario, Strategy};

/// Upgrades one pod and watches it for a while. Then it takes the others two at a time, and the
/// leader last.
#[derive(Clone)]
struct SoakThenPairs {
    soak: Duration,
    soaked_at: Option<Duration>,
}

impl Strategy for SoakThenPairs {
    fn step(&mut self, cluster: &mut Cluster) -> Progress {
        if !cluster.is_available() {
            return Progress::Waiting("every pod to be available");
        }
        let (new, mut old): (Vec<_>, Vec<_>) = cluster.pods().into_iter().partition(|p| p.upgraded);
        if old.is_empty() {
            return Progress::Done;
        }
        if !new.is_empty() {
            let soaked_at = *self.soaked_at.get_or_insert(cluster.now() + self.soak);
            if cluster.now() < soaked_at {
                cluster.wake_at(soaked_at);
                return Progress::Waiting("the first pod to prove itself");
            }
        }
        if old.len() > 1 {
            old.retain(|pod| !pod.leader);
        }
        for pod in old.iter().take(if new.is_empty() { 1 } else { 2 }) {
            cluster.delete(pod);
        }
        Progress::Waiting("the deleted pods to return")
    }
}

fn main() -> Result<(), rollcast::Error> {
    let yaml = rollcast::example("pulsar-strategies").expect("it is embedded");
    let ours = SoakThenPairs { soak: Duration::from_secs(300), soaked_at: None };

    let forecast = Scenario::from_yaml(yaml)?.compare().strategy("soak-then-pairs", ours).run()?;

    print!("{forecast}");
    Ok(())
}
