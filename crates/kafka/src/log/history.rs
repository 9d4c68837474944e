//! How fast records used to arrive on each partition. The present rate is in the partition's row.

use std::ops::Range;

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

    /// The moment by which this `share` of the records of `span` had been produced.
    #[inline]
    pub(super) fn part_way(
        &self,
        partition: u32,
        rate: f64,
        span: Range<Time>,
        share: f64,
    ) -> Time {
        if span.start < self.last_change && share < 1.0 {
            let records = share * self.records(partition, rate, span.start, span.end);
            if records > 0.0 {
                return self.after_records(partition, rate, span, records);
            }
        }
        span.start + (span.end - span.start).scaled(share)
    }

    #[cold]
    fn after_records(&self, partition: u32, rate: f64, span: Range<Time>, mut left: f64) -> Time {
        let eras = &self.eras[self.eras.partition_point(|era| era.since <= span.start) - 1..];
        let rates = eras.iter().map(|era| era.rates[partition as usize]).chain([rate]);
        let ends = eras[1..].iter().map(|era| era.since).chain([self.last_change, span.end]);
        let mut start = span.start;
        for (rate, end) in rates.zip(ends) {
            let length = end.min(span.end) - start;
            let records = rate * length.as_secs_f64();
            if left <= records {
                return start + length.scaled(left / records);
            }
            (start, left) = (start + length, left - records);
        }
        span.end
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_the_records_is_not_that_share_of_the_time() {
        // 10 a second, then 100 from 10 s, none from 12 s, and 20 from 15 s.
        let mut history = History::new();
        for (until, rate) in [(10, 10.0), (12, 100.0), (15, 0.0)] {
            history.end_era(Time::from_secs(until), vec![rate]);
        }
        let part_way = |from, to, share| {
            history
                .part_way(0, 20.0, Time::from_secs(from)..Time::from_secs(to), share)
                .as_secs_f64()
        };

        let shares = [0.0, 0.125, 0.5, 0.75, 0.875, 1.0];
        assert_eq!(shares.map(|share| part_way(0, 20, share)), [0.0, 5.0, 11.0, 12.0, 17.5, 20.0]);
        assert_eq!(
            [part_way(11, 14, 0.5), part_way(13, 15, 0.5), part_way(16, 20, 0.5)],
            [11.5, 14.0, 18.0]
        );
    }
}
