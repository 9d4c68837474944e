//! What became of the records of each topic and, in a traced run, of each partition.

use rollcast_engine::Span;
use rollcast_ledger::Metric;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    /// The largest backlog of any one partition.
    pub(crate) partition_lag: f64,
    pub(crate) max_delay: Span,
    pub(crate) duplicates: f64,
    pub(crate) lost: f64,
    pub(crate) skipped: f64,
}

impl Totals {
    /// A partition has `records` waiting, the oldest of them for `delay`.
    #[inline]
    pub(super) fn see_backlog(&mut self, records: f64, delay: Span) {
        self.partition_lag = self.partition_lag.max(records);
        self.max_delay = self.max_delay.max(delay);
    }

    /// The scores that add up over partitions.
    pub(crate) fn sums(&self) -> [(Metric, f64); 3] {
        [
            (Metric::Duplicates, whole(self.duplicates)),
            (Metric::LostMessages, whole(self.lost)),
            (Metric::SkippedMessages, whole(self.skipped)),
        ]
    }

    /// The scores of which the worst partition's counts.
    pub(crate) fn peaks(&self) -> [(Metric, f64); 2] {
        [
            (Metric::PeakPartitionLag, whole(self.partition_lag)),
            (Metric::MaxDelaySeconds, self.max_delay.as_secs_f64()),
        ]
    }
}

/// Sums of fractions of a record leave crumbs, which would read as faults.
pub(crate) fn whole(records: f64) -> f64 {
    if records < 1e-3 { 0.0 } else { records }
}
