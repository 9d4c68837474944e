//! The same runs on the released commit and on this checkout, in turns.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::measure::medians;
use crate::table::{Goal, row};
use crate::{kafka, pulsar};

/// Each names a build of the `timer` example.
const TIMERS: [&str; 2] = ["RELEASED_TIMER", "CURRENT_TIMER"];

/// No case may take more than 1.2 times as long as it did.
const SLOWEST: f64 = 0.834;

struct Timer(Child, Lines<BufReader<ChildStdout>>);

impl Timer {
    fn start(variable: &str, scenario: &str, variant: &str) -> Self {
        let mut command = Command::new(std::env::var_os(variable).unwrap());
        command.args([scenario, variant]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, answers)
    }

    fn run(&mut self, index: u64) -> f64 {
        writeln!(self.0.stdin.as_mut().unwrap(), "{index}").unwrap();
        self.1.next().expect("the timer ended").unwrap().parse().unwrap()
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        self.0.wait().unwrap();
    }
}

pub(crate) fn compare() {
    if TIMERS.iter().any(|variable| std::env::var_os(variable).is_none()) {
        return println!("  skipped: only `benches/run` builds the released commit");
    }
    let mut gains = Vec::new();
    for (brokers, bundles, runs) in [(6, 256, 300), (100, 10_000, 7)] {
        let scenario = pulsar::rollout(brokers, bundles, "rolling-update");
        for manager in pulsar::MANAGERS {
            let work = format!("Pulsar {brokers} x {bundles}, {manager}");
            gains.push(gain(&work, &scenario, manager, runs, 1.0));
        }
    }
    for (members, partitions, runs, goal) in [(10, 60, 1_000, 1.0), (1_000, 10_000, 3, 3.0)] {
        let scenario = kafka::restart(members, partitions);
        for protocol in kafka::PROTOCOLS {
            let work = format!("Kafka {members} x {partitions}, {protocol}");
            gains.push(gain(&work, &scenario, protocol, runs, goal));
        }
    }
    let mean =
        libm::exp(gains.iter().map(|&gain| libm::log(gain)).sum::<f64>() / gains.len() as f64);
    row("the geometric mean of these", mean, "times", Goal::AtLeast(1.5));

    for strategy in &pulsar::STRATEGIES[1..] {
        for manager in pulsar::MANAGERS {
            let work = format!("{strategy}, {manager}");
            gain(&work, &pulsar::rollout(6, 256, strategy), manager, 300, SLOWEST);
        }
    }
    // Here loads queue past their timeout, and the first brokers back are overloaded.
    for manager in pulsar::MANAGERS {
        let work = format!("recreate, 20 x 50000, {manager}");
        gain(&work, &pulsar::rollout(20, 50_000, "recreate"), manager, 3, SLOWEST);
    }
}

/// Prints and returns how many times as fast this checkout is.
fn gain(work: &str, scenario: &str, variant: &str, runs: u64, goal: f64) -> f64 {
    let mut timers = TIMERS.map(|variable| Timer::start(variable, scenario, variant));
    let [released, current] =
        medians(runs, |index| timers.each_mut().map(|timer| timer.run(index)));
    let work = format!("{work}: {:.2} ms, from {:.2} ms", current * 1e3, released * 1e3);
    row(&work, released / current, "times", Goal::AtLeast(goal));
    released / current
}
