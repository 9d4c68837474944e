//! Word of long work on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use rollcast::{Options, Watcher};

use crate::output::tell;

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);
/// A log hears of work that has taken this long and needs as long again.
const FIRST_LINE_SECONDS: u64 = 15;

struct Meter {
    bar: ProgressBar,
    on_terminal: bool,
    /// It doubles with each line, so that a job of hours writes a dozen.
    next_line_seconds: AtomicU64,
}

impl Watcher for Meter {
    fn expect(&self, runs: u64) {
        self.bar.inc_length(runs);
    }

    fn advance(&self) {
        self.bar.inc(1);
        if !self.on_terminal {
            self.line_due(self.bar.elapsed()).iter().for_each(|line| tell("note", line));
        } else if self.bar.is_hidden() && self.bar.elapsed() > PATIENCE {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

impl Meter {
    fn new() -> Self {
        let style =
            ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} runs, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style.expect("the template is well formed")),
            on_terminal: io::stderr().is_terminal(),
            next_line_seconds: FIRST_LINE_SECONDS.into(),
        }
    }

    fn line_due(&self, elapsed: Duration) -> Option<String> {
        let later = |due| (elapsed.as_secs() >= due).then(|| 2 * elapsed.as_secs());
        self.next_line_seconds.fetch_update(Ordering::Relaxed, Ordering::Relaxed, later).ok()?;
        let (done, all) = (self.bar.position().max(1), self.bar.length()?);
        let left = elapsed.mul_f64(all.saturating_sub(done) as f64 / done as f64);
        let (done, all) = (HumanCount(done), HumanCount(all));
        (left.as_secs() >= FIRST_LINE_SECONDS)
            .then(|| format!("{done} of {all} runs are done; about {} to go", HumanDuration(left)))
    }
}

pub(crate) fn with_progress<T>(options: Options, work: impl FnOnce(Options) -> T) -> T {
    let meter = Meter::new();
    let result = work(Options { watcher: Some(&meter), ..options });
    meter.bar.finish_and_clear();
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_hears_how_long_a_long_job_will_take_and_not_too_often() {
        let meter = Meter::new();
        meter.expect(4100);
        meter.bar.inc(100);
        let lines = [5, 15, 16].map(|seconds| meter.line_due(Duration::from_secs(seconds)));

        let told = "100 of 4,100 runs are done; about 10 minutes to go";
        assert_eq!(lines, [None, Some(told.to_owned()), None]);
    }
}
