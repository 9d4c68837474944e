//! Whole studies of a group of 10 members and 60 partitions, on one thread and on two.

use rayon::ThreadPoolBuilder;
use rollcast_study::{Grid, Sampling, Study};

use crate::measure::{medians, read, wall_seconds};
use crate::table::{Goal, row};

const SCENARIO: &str = "
kafka:
  replicas: 10
  topics: [{name: orders, partitions: 60, msg_rate: 3000}]
  consumer: {group.instance.id: '${POD_NAME}'}
  app: {ready_when: joined}
kubernetes:
  readinessProbe: {periodSeconds: 5}
";

pub(crate) fn compare() {
    speed_up("2000 runs", 2_000, |study| study.compare().unwrap());

    let axes = [
        "kafka.consumer.session.timeout.ms=20000..200000:20000",
        "kafka.timing.startup=10s..100s:10s",
    ];
    let grid = Grid::new(axes.map(|axis| axis.parse().unwrap()).into()).unwrap();
    speed_up("a sweep of 100 points of 20 runs", 20, |study| study.sweep(&grid, None).unwrap());
}

fn speed_up<T: Send>(name: &str, runs: u32, work: impl Fn(&Study) -> T + Sync) {
    let scenario = read(SCENARIO);
    let study = Study::of(&scenario, Sampling { seed: None, runs: Some(runs) }).unwrap();
    let pools = [1, 2].map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap());
    let [one, two] =
        medians(7, |_| pools.each_ref().map(|pool| wall_seconds(|| pool.install(|| work(&study)))));
    row(&format!("{name}, two threads against one"), one / two, "times", Goal::AtLeast(1.8));
}
