//! How fast records used to arrive on each partition. The present rate is in the partition's row.

use rollcast_engine::Time;

/// The rates from one moment until the next change.
struct Era {
    since: Time,
    rates: Vec<f64>,
}

pub(super) struct History {
    last_change: Time,
    /// Oldest first.
    eras: Vec<Era>,
}

impl History {
    /// The present rates have always held.
    pub(super) fn new() -> Self {
        Self { last_change: Time::from_micros(i64::MIN), eras: Vec::new() }
    }

    /// These `rates` have held since the last change, and end now.
    pub(super) fn end_era(&mut self, now: Time, rates: Vec<f64>) {
        self.eras.push(Era { since: std::mem::replace(&mut self.last_change, now), rates });
    }

    /// The records produced between two moments on a partition that now has this `rate`.
    #[inline]
    pub(super) fn records(&self, partition: u32, rate: f64, from: Time, to: Time) -> f64 {
        let since_change = rate * (to - from.max(self.last_change)).as_secs_f64();
        if from < self.last_change {
            return self.add_past(since_change, partition, from, to.min(self.last_change));
        }
        since_change
    }

    #[cold]
    fn add_past(&self, mut records: f64, partition: u32, from: Time, mut to: Time) -> f64 {
        for era in self.eras.iter().rev() {
            if to <= from {
                break;
            }
            records += era.rates[partition as usize] * (to - from.max(era.since)).as_secs_f64();
            to = to.min(era.since);
        }
        records
    }
}
