//! Whole studies of a group of 10 members and 60 partitions, on one thread and on two.

use std::path::Path;

use divan::Bencher;
use rollcast_scenario::{Scenario, Source};
use rollcast_study::{Grid, Sampling, Study};

const SCENARIO: &str = "
kafka:
  replicas: 10
  topics: [{name: orders, partitions: 60, msg_rate: 3000}]
  consumer: {group.instance.id: '${POD_NAME}'}
  app: {ready_when: joined}
kubernetes:
  readinessProbe: {periodSeconds: 5}
";

fn main() {
    divan::main();
}

fn time_study<T: Send>(
    bencher: Bencher,
    threads: usize,
    runs: u32,
    work: impl Fn(&Study) -> T + Sync,
) {
    let source = Source::new("benchmark", SCENARIO);
    let scenario = Scenario::from_source(source, Path::new(""), &[]).unwrap();
    let study = Study::of(&scenario, Sampling { seed: None, runs: Some(runs) }).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    bencher.bench_local(|| pool.install(|| work(&study)));
}

#[divan::bench(args = [1, 2], sample_count = 5)]
fn runs_10000(bencher: Bencher, threads: usize) {
    time_study(bencher, threads, 10_000, |study| study.compare().unwrap());
}

#[divan::bench(args = [1, 2], sample_count = 1)]
fn sweep_20_by_20_of_100_runs(bencher: Bencher, threads: usize) {
    let axes = [
        "kafka.consumer.session.timeout.ms=10000..200000:10000",
        "kafka.timing.startup=5s..100s:5s",
    ];
    let grid = Grid::new(axes.map(|axis| axis.parse().unwrap()).into()).unwrap();
    time_study(bencher, threads, 100, |study| study.sweep(&grid, None).unwrap());
}
