//! How fast records arrive on each partition, now and in the past.

use rollcast_engine::Time;

/// The rates from one moment until the next change.
struct Era {
    since: Time,
    rates: Vec<f64>,
}

pub(super) struct Traffic {
    current: Era,
    /// Oldest first.
    past: Vec<Era>,
}

impl Traffic {
    /// These rates have always held.
    pub(super) fn new(rates: Vec<f64>) -> Self {
        Self { current: Era { since: Time::from_micros(i64::MIN), rates }, past: Vec::new() }
    }

    pub(super) fn change(&mut self, now: Time, rates: Vec<f64>) {
        self.past.push(std::mem::replace(&mut self.current, Era { since: now, rates }));
    }

    #[inline]
    pub(super) fn rate(&self, partition: u32) -> f64 {
        self.current.rates[partition as usize]
    }

    /// The records produced between two moments.
    #[inline]
    pub(super) fn records(&self, partition: u32, from: Time, to: Time) -> f64 {
        if from < self.current.since {
            return self.records_across_eras(partition, from, to);
        }

        self.rate(partition)
            * (to.max(from).as_micros().saturating_sub(from.as_micros()) as f64 / 1e6)
    }

    #[cold]
    fn records_across_eras(&self, partition: u32, from: Time, mut to: Time) -> f64 {
        let mut records = 0.0;
        for era in [&self.current].into_iter().chain(self.past.iter().rev()) {
            records += era.rates[partition as usize] * (to - from.max(era.since)).as_secs_f64();
            to = to.min(era.since);
            if to <= from {
                break;
            }
        }
        records
    }
}
