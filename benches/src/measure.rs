//! Clocks and memory.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use cpu_time::ThreadTime;
use rollcast_rollout::{Outcome, Run};
use rollcast_scenario::{Resolved, Scenario, Source};

use crate::table::{Goal, row};

/// A few runs of some milliseconds each would mostly measure a cold cache.
const LEAST_SECONDS: f64 = 2.0;

/// The seconds of this thread's CPU time that `work` takes. Other programs affect these less than
/// they do the wall clock.
pub(crate) fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = ThreadTime::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

/// The wall-clock seconds that `work` takes.
#[expect(clippy::disallowed_methods, reason = "the wall clock is what a benchmark reads")]
pub(crate) fn wall_seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

/// The median of each contender's samples. They take turns, so that a slow spell of the machine
/// does not favour one, and go on past `least_rounds` until they have taken [`LEAST_SECONDS`].
pub(crate) fn medians<const N: usize>(
    least_rounds: u64,
    mut sample_each: impl FnMut(u64) -> [f64; N],
) -> [f64; N] {
    let (mut samples, mut spent) = (Vec::new(), 0.0);
    while (samples.len() as u64) < least_rounds || spent < LEAST_SECONDS {
        spent += wall_seconds(|| samples.push(sample_each(samples.len() as u64)));
    }
    std::array::from_fn(|contender| {
        let mut own: Vec<f64> = samples.iter().map(|round| round[contender]).collect();
        own.sort_by(f64::total_cmp);
        own[own.len() / 2]
    })
}

pub(crate) fn read(scenario: &str) -> Scenario {
    Scenario::from_source(Source::new("benchmark", scenario), Path::new(""), &[])
        .unwrap_or_else(|refusal| panic!("{refusal}"))
}

/// A variant of a scenario, read and ready to be timed.
pub(crate) struct Case(Resolved);

impl Case {
    pub(crate) fn new(scenario: &str, variant: &str) -> Self {
        Self(read(scenario).resolve(variant, &[]).unwrap_or_else(|refusal| panic!("{refusal}")))
    }

    /// The seconds that run number `index` takes.
    pub(crate) fn run(&self, index: u64) -> f64 {
        seconds(|| self.outcome(index))
    }

    pub(crate) fn outcome(&self, index: u64) -> Outcome {
        let outcome = self.0.simulation.run(Run::new(1, index));
        assert_eq!(outcome.waiting_for, None, "a rollout that is stuck does less work");
        outcome
    }
}

/// The median seconds of a run of each case.
pub(crate) fn race<const N: usize>(runs: u64, cases: [Case; N]) -> [f64; N] {
    medians(runs, |index| cases.each_ref().map(|case| case.run(index)))
}

/// Prints the time and memory of one run of a very large case.
pub(crate) fn report_largest(work: &str, scenario: &str, variant: &str) -> f64 {
    let (seconds, peak) = with_peak_memory(|| Case::new(scenario, variant).run(0));
    row(work, seconds, "s", Goal::AtMost(10.0));
    peak.into_iter().for_each(|peak| row("  peak memory", peak, "MiB", Goal::AtMost(1024.0)));
    seconds
}

/// What `work` gives and, on Linux, the most MiB that the process held meanwhile.
pub(crate) fn with_peak_memory<T>(work: impl FnOnce() -> T) -> (T, Option<f64>) {
    // This resets the process's peak to what is resident now.
    let has_peak = fs::write("/proc/self/clear_refs", "5").is_ok();
    (work(), has_peak.then(|| peak_resident_kib() / 1024.0))
}

fn peak_resident_kib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse().unwrap()
}

/// Prints what each step costs, where each of `sizes` is ten times the one before.
pub(crate) fn report_scaling<const N: usize>(
    work: &str,
    sizes: [u32; N],
    case: impl Fn(u32) -> Case,
) {
    let cases = sizes.map(case);
    let events = cases.each_ref().map(|case| case.outcome(0).events as f64);
    let seconds = race(5, cases);
    for step in 1..N {
        let more = events[step] / events[step - 1];
        let work =
            format!("{work}, {} to {}: {more:.1} times the events", sizes[step - 1], sizes[step]);
        row(&work, seconds[step] / seconds[step - 1], "times", Goal::AtMost(12.0));
    }
}
