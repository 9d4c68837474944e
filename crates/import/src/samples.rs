use rollcast_document::{Node, Origin};

use crate::import::Import;

/// More samples than this are thinned to evenly spaced quantiles.
const KEPT: usize = 100;
/// No start or unload takes a day; a larger figure is a misread.
const LONGEST_SECONDS: f64 = 86_400.0;

/// Measurements of one timing, in seconds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    seconds: Vec<f64>,
    first: Option<Origin>,
}

impl Samples {
    pub(crate) fn add(&mut self, seconds: f64, origin: &Origin) {
        if (0.0..=LONGEST_SECONDS).contains(&seconds) {
            self.seconds.push(seconds);
            self.first.get_or_insert_with(|| origin.clone());
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.seconds.is_empty()
    }

    /// Sets the timing at `path`, if anything was measured.
    pub(crate) fn write(mut self, path: &str, what: &str, import: &mut Import) {
        let Some(origin) = &self.first else { return };
        self.seconds.sort_by(f64::total_cmp);
        let count = self.seconds.len();
        let kept = count.min(KEPT);
        let quantile = |n: usize| self.seconds[n * (count - 1) / (kept - 1).max(1)];
        let samples = (0..kept).map(|n| Node::scalar(duration(quantile(n)), origin));
        let timing = Node::map([("samples", Node::list(samples, origin))], origin);
        import.set(path, timing).because(format!("{count} measured: {what}"));
    }
}

/// `seconds` as a scenario spells a duration.
pub(crate) fn duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{}ms", (seconds * 1e4).round() / 10.0 + 0.0)
    } else {
        format!("{}s", (seconds * 1e3).round() / 1e3)
    }
}
