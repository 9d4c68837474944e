//! The partitions' offsets, and the lag, duplicates and loss that follow from them.
//!
//! Traffic is a fluid, and an offset is the time at which its record was produced. Offsets are
//! therefore exact, and a record's delay is a subtraction.

mod history;
mod lag;
mod offsets;
mod totals;

use std::collections::BTreeMap;
use std::ops::Range;

use rollcast_engine::{Span, Time};

use self::history::History;
use self::lag::Meter;
pub(crate) use self::offsets::Offsets;
pub(crate) use self::totals::{Handover, Totals};

pub(crate) struct Log {
    partitions: Vec<Partition>,
    history: History,
    topics: Vec<Topic>,
    total: Meter,
    /// Empty unless the log is traced.
    by_partition: Vec<Totals>,
    /// Records that a new owner jumped over. They are lost unless the old one still gets to them.
    gaps: BTreeMap<u32, (Range<Time>, Handover)>,
    /// When the partitions that are younger than the run were added.
    created: BTreeMap<u32, Time>,
    /// Every record that anyone worked on, for a debug build's check that none goes missing.
    work: f64,
}

#[derive(Clone)]
struct Partition {
    topic: u32,
    /// How many members are processing each record as it arrives.
    streams: u32,
    /// The highest offset that anyone has processed, as of the last change to `streams`.
    processed: Time,
    /// Until then its member had no whole record to process, so nothing was waiting.
    idle_until: Time,
    handover: Handover,
    /// Whether the brokers keep new records from its consumers.
    is_cut_off: bool,
    /// The records a second that arrive now.
    rate: f64,
}

#[derive(Clone, Default)]
struct Topic {
    first: u32,
    meter: Meter,
    totals: Totals,
}

impl Log {
    /// Partitions of these topics and rates, all processed up to time zero.
    pub(crate) fn new(topic_of: &[u32], rates: Vec<f64>, traced: bool) -> Self {
        let partition = |(&topic, rate)| Partition {
            topic,
            streams: 0,
            processed: Time::ZERO,
            idle_until: Time::from_micros(i64::MIN),
            handover: Handover::Evicted,
            is_cut_off: false,
            rate,
        };
        let mut log = Self {
            partitions: topic_of.iter().zip(rates).map(partition).collect(),
            history: History::new(),
            topics: vec![Topic::default(); topic_of.last().map_or(0, |&last| last as usize + 1)],
            total: if traced { Meter::traced() } else { Meter::default() },
            by_partition: vec![Totals::default(); if traced { topic_of.len() } else { 0 }],
            gaps: BTreeMap::new(),
            created: BTreeMap::new(),
            work: 0.0,
        };
        for partition in log.all().rev() {
            log.topics[topic_of[partition as usize] as usize].first = partition;
            log.shift_lag(Time::ZERO, partition, 0.0, log.rate(partition));
        }
        log
    }

    /// Makes a partition start the run with its records since `processed` still to do.
    pub(crate) fn start_behind(&mut self, partition: u32, processed: Time) {
        let row = &mut self.partitions[partition as usize];
        // Another group may be reading it too.
        if row.streams > 0 || row.processed < Time::ZERO {
            return;
        }
        row.processed = processed;
        let backlog = self.records(partition, processed, Time::ZERO);
        self.work -= backlog;
        self.shift_lag(Time::ZERO, partition, backlog, 0.0);
    }

    /// The partition is new.
    pub(crate) fn create(&mut self, now: Time, partition: u32) {
        self.created.insert(partition, now);
        self.start_afresh(now, partition);
    }

    /// The group has no backlog on this partition.
    pub(crate) fn start_afresh(&mut self, now: Time, partition: u32) {
        let backlog = self.unprocessed(now, partition, Time::from_micros(i64::MIN), now);
        self.shift_lag(now, partition, -backlog, 0.0);
        self.work += backlog;
        self.count_overlap(now, partition);
        self.partitions[partition as usize].processed = now;
    }

    pub(crate) fn set_rates(&mut self, now: Time, rates: Vec<f64>) {
        for (partition, rate) in (0..).zip(&rates) {
            if self.partitions[partition as usize].streams == 0 {
                self.shift_lag(now, partition, 0.0, rate - self.rate(partition));
            }
            let idle_until = &mut self.partitions[partition as usize].idle_until;
            *idle_until = now.min(*idle_until);
        }
        let rows = self.partitions.iter_mut().zip(rates);
        let ended = rows.map(|(row, rate)| std::mem::replace(&mut row.rate, rate));
        self.history.end_era(now, ended.collect());
    }

    #[inline]
    pub(crate) fn rate(&self, partition: u32) -> f64 {
        self.partitions[partition as usize].rate
    }

    #[inline]
    pub(crate) fn records(&self, partition: u32, from: Time, to: Time) -> f64 {
        self.history.records(partition, self.rate(partition), from, to)
    }

    /// The offset that lies this `share` of the way through the records between two others.
    #[inline]
    pub(crate) fn part_way(&self, partition: u32, from: Time, to: Time, share: f64) -> Time {
        self.history.part_way(partition, self.rate(partition), from..to, share)
    }

    #[inline]
    pub(crate) fn topic(&self, partition: u32) -> u32 {
        self.partitions[partition as usize].topic
    }

    #[inline]
    pub(crate) fn is_cut_off(&self, partition: u32) -> bool {
        self.partitions[partition as usize].is_cut_off
    }

    /// Returns whether that is a change.
    #[inline]
    pub(crate) fn set_cut_off(&mut self, partition: u32, is_cut_off: bool) -> bool {
        std::mem::replace(&mut self.partitions[partition as usize].is_cut_off, is_cut_off)
            != is_cut_off
    }

    /// The topics of ascending partitions, each once.
    pub(crate) fn topics_of(&self, mut partitions: &[u32]) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let topic = self.topic(*partitions.first()?);
            partitions = &partitions[partitions.partition_point(|&at| self.topic(at) == topic)..];
            Some(topic)
        })
    }

    /// The partition's number within its topic.
    pub(crate) fn number(&self, partition: u32) -> u32 {
        partition - self.topics[self.topic(partition) as usize].first
    }

    /// The oldest offset that the partition still has.
    pub(crate) fn earliest(&self, now: Time, partition: u32, retention: Span) -> Time {
        self.created.get(&partition).map_or(now - retention, |&at| at.max(now - retention))
    }

    /// The partition's next owner will have to repeat or pass over records for this reason.
    #[inline]
    pub(crate) fn hand_over(&mut self, partition: u32, why: Handover) {
        self.partitions[partition as usize].handover = why;
    }

    /// The partition's member has nothing to do until its next record arrives, `at` this time.
    pub(crate) fn expect_record(&mut self, partition: u32, at: Time) {
        self.partitions[partition as usize].idle_until = at;
    }

    /// The highest offset that anyone has processed.
    #[inline]
    pub(crate) fn processed(&self, now: Time, partition: u32) -> Time {
        let row = &self.partitions[partition as usize];
        if row.streams > 0 { now } else { row.processed }
    }

    /// The records between two offsets that nobody has processed yet.
    #[inline]
    pub(crate) fn unprocessed(&self, now: Time, partition: u32, from: Time, to: Time) -> f64 {
        self.records(partition, from.max(self.processed(now, partition)), to)
    }

    /// Someone has processed the records between two offsets, having `begun` on the first then.
    #[inline]
    pub(crate) fn process(&mut self, now: Time, partition: u32, from: Time, to: Time, begun: Time) {
        let processed = self.processed(now, partition);
        let all = self.records(partition, from, to);
        let row = &mut self.partitions[partition as usize];
        if from != processed || row.streams > 0 {
            return self.process_out_of_turn(now, partition, from..to, begun);
        }
        row.processed = to;
        if all > 0.0 {
            self.see_backlog(partition, from, begun);
            self.work += all;
            self.shift_lag(now, partition, -all, 0.0);
        }
    }

    /// The same, for records that do not follow on from the last ones processed.
    #[cold]
    fn process_out_of_turn(
        &mut self,
        now: Time,
        partition: u32,
        offsets: Range<Time>,
        begun: Time,
    ) {
        let (from, to, processed) = (offsets.start, offsets.end, self.processed(now, partition));
        let all = self.records(partition, from, to);
        let fresh = self.records(partition, from.max(processed), to);
        let passed_over = self.records(partition, processed, from);
        let recovered = self.close_gap(partition, from, to);
        let why = self.partitions[partition as usize].handover;
        if passed_over > 0.0 {
            self.gaps.insert(partition, (processed..from, why));
        }
        self.work += all;
        self.shift_lag(now, partition, -fresh - passed_over, 0.0);
        let row = &mut self.partitions[partition as usize];
        if row.streams == 0 {
            row.processed = processed.max(to);
        }
        self.book(partition, |totals| {
            totals.duplicates[why as usize] += all - fresh - recovered;
            totals.lost[why as usize] += passed_over;
        });
        if fresh > 0.0 {
            self.see_backlog(partition, from.max(processed), begun);
        }
    }

    /// The records from `oldest` on have waited `until` then. A backlog peaks as work on it begins.
    #[inline(always)]
    fn see_backlog(&mut self, partition: u32, oldest: Time, until: Time) {
        let records = self.records(partition, oldest, until);
        let arrived = oldest.max(self.partitions[partition as usize].idle_until);
        self.book(partition, |totals| totals.see_backlog(records, until - arrived));
    }

    #[inline(always)]
    fn book(&mut self, partition: u32, change: impl Fn(&mut Totals)) {
        let topic = self.topic(partition);
        change(&mut self.topics[topic as usize].totals);
        if let Some(totals) = self.by_partition.get_mut(partition as usize) {
            change(totals);
        }
    }

    /// Returns how many of these records had been given up for lost.
    fn close_gap(&mut self, partition: u32, from: Time, to: Time) -> f64 {
        match self.gaps.get_mut(&partition) {
            Some((gap, why)) if (from..to).contains(&gap.start) => {
                let (reached, why) = (to.min(gap.end), *why);
                let start = std::mem::replace(&mut gap.start, reached);
                let recovered = self.records(partition, start, reached);
                self.book(partition, |totals| totals.lost[why as usize] -= recovered);
                recovered
            }
            _ => 0.0,
        }
    }

    /// Of the records just processed, this many could not be read and were dropped.
    pub(crate) fn skip(&mut self, partition: u32, records: f64) {
        self.book(partition, |totals| totals.skipped += records);
    }

    /// A member processes the records since `from` at once, and then each as it arrives.
    #[inline(always)]
    pub(crate) fn resume_stream(&mut self, now: Time, partition: u32, from: Time) {
        let row = &mut self.partitions[partition as usize];
        if row.streams > 0 || row.processed != from {
            self.process_out_of_turn(now, partition, from..now, now);
            return self.begin_stream(now, partition);
        }
        (row.streams, row.processed) = (1, now);
        let Partition { rate, idle_until, .. } = *row;
        let waiting = self.history.records(partition, rate, from, now);
        if waiting > 0.0 {
            self.book(partition, |totals| totals.see_backlog(waiting, now - from.max(idle_until)));
            self.work += waiting;
        }
        self.shift_lag(now, partition, -waiting, -rate);
    }

    /// A member that has processed everything up to now goes on doing so.
    #[inline(never)]
    pub(crate) fn begin_stream(&mut self, now: Time, partition: u32) {
        self.count_overlap(now, partition);
        let row = &mut self.partitions[partition as usize];
        debug_assert_eq!(row.processed, now);
        row.streams += 1;
        if row.streams == 1 {
            self.shift_lag(now, partition, 0.0, -self.rate(partition));
        }
    }

    /// Ends a stream that began at `since`, and has processed the records up to `reached`.
    #[inline(always)]
    pub(crate) fn end_stream(&mut self, now: Time, partition: u32, since: Time, reached: Time) {
        let row = &mut self.partitions[partition as usize];
        if row.streams > 1 || reached != now {
            return self.end_troubled_stream(now, partition, since, reached);
        }
        (row.streams, row.processed) = (0, now);
        let rate = row.rate;
        if cfg!(debug_assertions) {
            self.work += self.records(partition, since, now);
        }
        self.shift_lag(now, partition, 0.0, rate);
    }

    /// The same, for one that is not the only one, or that dies with records in hand.
    #[cold]
    fn end_troubled_stream(&mut self, now: Time, partition: u32, since: Time, reached: Time) {
        let row = &self.partitions[partition as usize];
        let reached = if row.streams == 1 { reached.max(row.processed) } else { now };
        self.work += self.records(partition, since, reached);
        self.count_overlap(reached, partition);
        let row = &mut self.partitions[partition as usize];
        row.streams -= 1;
        if row.streams == 0 {
            let behind = self.records(partition, reached, now);
            self.shift_lag(now, partition, behind, self.rate(partition));
        }
    }

    /// Brings a streamed partition up to `now`. Every stream but one repeats the work.
    #[inline]
    fn count_overlap(&mut self, now: Time, partition: u32) {
        let Partition { streams, processed, handover, .. } = self.partitions[partition as usize];
        if streams > 1 {
            let repeated = f64::from(streams - 1) * self.records(partition, processed, now);
            self.book(partition, |totals| totals.duplicates[handover as usize] += repeated);
        }
        if streams > 0 {
            self.partitions[partition as usize].processed = now;
        }
    }

    /// Changes the lag and its slope. A long batch uses this to show its progress before it ends.
    #[inline(always)]
    pub(crate) fn shift_lag(&mut self, now: Time, partition: u32, jump: f64, slope: f64) {
        self.total.change(now, jump, slope);
        if self.topics.len() > 1 {
            let topic = self.topic(partition);
            self.topics[topic as usize].meter.change(now, jump, slope);
        }
    }

    /// Each topic's totals and peak lag. All streams and batches must have ended.
    pub(crate) fn finish(&mut self, now: Time) -> Vec<(Totals, f64)> {
        let (mut produced, mut lag) = (0.0, 0.0);
        for partition in self.all() {
            let processed = self.partitions[partition as usize].processed;
            let backlog = self.records(partition, processed, now);
            if backlog > 0.0 {
                self.see_backlog(partition, processed, now);
            }
            produced += self.records(partition, Time::ZERO, now);
            lag += backlog;
            self.shift_lag(now, partition, 0.0, 0.0);
        }
        let sum =
            |part: fn(&Totals) -> f64| self.topics.iter().map(|t| part(&t.totals)).sum::<f64>();
        let accounted =
            self.work - sum(|t| t.duplicates.iter().sum()) + sum(|t| t.lost.iter().sum()) + lag;
        let near = |a: f64, b: f64| (a - b).abs() <= 1e-6 * (1.0 + produced + lag);
        debug_assert!(near(produced, accounted), "produced {produced}, accounted for {accounted}");
        debug_assert!(near(lag, self.total.lag()), "lag {lag}, metered {}", self.total.lag());
        if let [only] = &mut self.topics[..] {
            only.meter = self.total.clone();
        }
        self.topics.iter().map(|topic| (topic.totals, topic.meter.peak())).collect()
    }

    /// Each partition's totals, if the log is traced.
    pub(crate) fn by_partition(&self) -> &[Totals] {
        &self.by_partition
    }

    pub(crate) fn peak_lag(&self) -> f64 {
        self.total.peak()
    }

    /// The group's lag at both ends of each linear piece, if the log is traced.
    pub(crate) fn lag_trace(&self) -> &[(Time, f64)] {
        self.total.trace()
    }

    fn all(&self) -> Range<u32> {
        0..self.partitions.len() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT: fn(i64) -> Time = Time::from_secs;

    fn ten_a_second() -> Log {
        Log::new(&[0], vec![10.0], false)
    }

    #[test]
    fn an_heir_repeats_what_was_not_committed_and_lag_counts_from_what_was_processed() {
        let mut log = ten_a_second();
        log.begin_stream(AT(0), 0);
        log.hand_over(0, Handover::Died);
        log.end_stream(AT(8), 0, AT(0), AT(8));
        log.process(AT(20), 0, AT(5), AT(20), AT(20));

        let (totals, peak_lag) = log.finish(AT(20))[0];
        assert_eq!(
            (totals.duplicates[Handover::Died as usize], peak_lag, totals.lost),
            (30.0, 120.0, [0.0; 4])
        );
        assert_eq!(totals.max_delay, Span::from_secs(12));
    }

    #[test]
    fn records_jumped_over_are_lost_unless_their_old_owner_gets_to_them() {
        let mut log = ten_a_second();
        log.process(AT(10), 0, AT(4), AT(10), AT(10));
        log.process(AT(11), 0, AT(0), AT(3), AT(11));

        let (totals, _) = log.finish(AT(11))[0];
        assert_eq!((totals.lost.iter().sum(), totals.duplicates), (10.0, [0.0; 4]));
    }

    #[test]
    fn two_members_on_one_partition_both_do_the_work() {
        let mut log = ten_a_second();
        log.begin_stream(AT(0), 0);
        log.begin_stream(AT(3), 0);
        log.end_stream(AT(5), 0, AT(0), AT(5));
        log.end_stream(AT(9), 0, AT(3), AT(9));

        let (totals, peak_lag) = log.finish(AT(9))[0];
        assert_eq!((totals.duplicates[Handover::Evicted as usize], peak_lag), (20.0, 0.0));
    }

    #[test]
    fn a_backlog_keeps_the_rate_at_which_it_arrived() {
        let mut log = ten_a_second();
        log.set_rates(AT(2), vec![100.0]);

        assert_eq!(log.records(0, AT(1), AT(3)), 110.0);
        assert_eq!(log.finish(AT(3))[0].1, 120.0);
    }
}
