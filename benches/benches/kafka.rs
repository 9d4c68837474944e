//! One run of a rolling restart of a consumer group, a pod at a time, under traffic.

use divan::Bencher;
use rollcast_benches::time_runs;

const PROTOCOLS: [&str; 4] = ["eager", "cooperative", "static", "kip-848"];

fn main() {
    divan::main();
}

/// Each member gets 300 records a second, a sixth of what it can process.
fn restart(members: u32, partitions: u32) -> String {
    let rate = 300 * members;
    format!(
        "
kafka:
  replicas: {members}
  topics: [{{name: orders, partitions: {partitions}, msg_rate: {rate}}}]
  app: {{ready_when: joined}}
  timing: {{startup: {{median: 20s, p99: 35s}}, shutdown: 2s, batch: 5ms, record: 0.5ms}}
kubernetes:
  readinessProbe: {{periodSeconds: 5}}
variants:
  eager: {{kafka.consumer.partition.assignment.strategy: RangeAssignor}}
  cooperative: {{kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor}}
  static: {{kafka.consumer.group.instance.id: '${{POD_NAME}}', kafka.consumer.session.timeout.ms: 180000}}
  kip-848: {{kafka.consumer.group.protocol: consumer}}
"
    )
}

#[divan::bench(args = PROTOCOLS, sample_count = 1000)]
fn members_10_partitions_60(bencher: Bencher<'_, '_>, protocol: &str) {
    time_runs(bencher, &restart(10, 60), protocol);
}

#[divan::bench(args = PROTOCOLS, sample_count = 5)]
fn members_200_partitions_2000(bencher: Bencher<'_, '_>, protocol: &str) {
    time_runs(bencher, &restart(200, 2_000), protocol);
}

#[divan::bench(args = PROTOCOLS, sample_count = 1)]
fn members_1000_partitions_10000(bencher: Bencher<'_, '_>, protocol: &str) {
    time_runs(bencher, &restart(1_000, 10_000), protocol);
}

/// More partitions on the same ten pods.
mod partitions {
    use super::{Bencher, restart, time_runs};

    const COUNTS: [u32; 4] = [1_000, 10_000, 100_000, 1_000_000];

    #[divan::bench(args = COUNTS, sample_count = 3)]
    fn eager(bencher: Bencher<'_, '_>, partitions: u32) {
        time_runs(bencher, &restart(10, partitions), "eager");
    }

    #[divan::bench(args = COUNTS, sample_count = 3)]
    fn cooperative(bencher: Bencher<'_, '_>, partitions: u32) {
        time_runs(bencher, &restart(10, partitions), "cooperative");
    }

    #[divan::bench(args = COUNTS, sample_count = 3)]
    fn kip_848(bencher: Bencher<'_, '_>, partitions: u32) {
        time_runs(bencher, &restart(10, partitions), "kip-848");
    }
}
