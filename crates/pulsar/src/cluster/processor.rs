//! A broker's processor, which the topic loads that run together share equally.
//!
//! So a burst of loads ends late and nearly all at once, while the same loads, paced, each take
//! only their own time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rollcast_engine::{Span, Time};

/// `J` names a job: some loads that begin together, and need the same work each.
pub(super) struct Processor<J> {
    /// Up to when `attained` is counted. Nothing runs before it.
    clock: Time,
    /// The seconds of work that a load would have had, had it always been running.
    attained: f64,
    running: i64,
    next_end: Option<Time>,
    /// Each job with the bits of the `attained` at which it ends, and its number of loads. The bits
    /// of a float that is not negative sort as it does, and faster.
    jobs: BinaryHeap<Reverse<(u64, J, u32)>>,
}

impl<J: Ord> Default for Processor<J> {
    fn default() -> Self {
        Self {
            clock: Time::ZERO,
            attained: 0.0,
            running: 0,
            next_end: None,
            jobs: BinaryHeap::new(),
        }
    }
}

impl<J: Ord> Processor<J> {
    /// Starts `loads` loads of `work` seconds each, at `from`. Take the jobs that have ended first.
    pub(super) fn add(&mut self, job: J, loads: u32, work: f64, from: Time) {
        if self.running > 0 {
            self.attained += (from - self.clock).as_secs_f64() / self.running as f64;
        }
        self.clock = self.clock.max(from);
        self.running += i64::from(loads);
        self.jobs.push(Reverse(((self.attained + work).to_bits(), job, loads)));
        self.plan();
    }

    /// When the next job ends, unless more come first.
    pub(super) fn next_end(&self) -> Option<Time> {
        self.next_end
    }

    /// A job that has ended by `now`.
    #[inline]
    pub(super) fn take_ended(&mut self, now: Time) -> Option<J> {
        self.clock = self.next_end.filter(|&end| end <= now)?;
        let Reverse((ends, job, loads)) = self.jobs.pop()?;
        self.running -= i64::from(loads);
        self.attained = f64::from_bits(ends);
        self.plan();
        Some(job)
    }

    fn plan(&mut self) {
        self.next_end = self.jobs.peek().map(|&Reverse((ends, ..))| {
            let left = (f64::from_bits(ends) - self.attained).max(0.0) * self.running as f64;
            self.clock + Span::from_secs_f64(left)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When each of ten jobs of two 50 ms loads ends, in milliseconds, if they come `gap` apart.
    fn ends(gap: u64) -> Vec<i64> {
        let (mut processor, mut ends) = (Processor::default(), Vec::new());
        for job in 0..=10 {
            let now =
                if job < 10 { Time::ZERO + Span::from_millis(job * gap) } else { Time::NEVER };
            while let (Some(end), Some(_)) = (processor.next_end(), processor.take_ended(now)) {
                ends.push((end.as_micros() + 500) / 1000);
            }
            if job < 10 {
                processor.add(job, 2, 0.05, now);
            }
        }
        ends
    }

    #[test]
    fn paced_loads_take_their_own_time_and_a_burst_ends_together() {
        assert_eq!(ends(200)[..3], [100, 300, 500]);
        assert_eq!(ends(0), [1000; 10]);
    }

    #[test]
    fn the_processor_is_never_idle_while_a_load_waits() {
        let ends = ends(30);
        assert!(ends[0] > 100 && ends.is_sorted(), "{ends:?}");
        assert_eq!(ends[9], 1000);
    }
}
