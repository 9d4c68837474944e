//! A progress bar for long work, when standard error is a terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rollcast_study::{Progress, Study};

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);

struct Bar(ProgressBar);

impl Progress for Bar {
    fn expect(&self, runs: u64) {
        self.0.inc_length(runs);
    }

    fn advance(&self) {
        self.0.inc(1);
        if self.0.is_hidden() && self.0.elapsed() > PATIENCE {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

pub(crate) fn with_progress<T>(study: &Study, work: impl FnOnce(&Study) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(study);
    }
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} runs, {eta} left");
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
    let bar = Bar(bar.with_style(style.expect("the template is well formed")));
    let result = work(&study.clone().reporting_to(&bar));
    bar.0.finish_and_clear();
    result
}
