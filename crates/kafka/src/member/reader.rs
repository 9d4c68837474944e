//! A member's place in its partitions: fetching, processing and the offsets that it commits.
//!
//! A member that keeps up with short batches *streams*: it processes each record as it arrives and
//! needs no events. Any other works batch by batch.

use std::ops::Range;

use rollcast_engine::{Draw, Span, Time};

use crate::log::Log;
use crate::pace::{PROMPT, Pace};
use crate::profile::Profile;

/// How long the broker holds a fetch that finds no record (`fetch.max.wait.ms`).
const FETCH_WAIT: Span = Span::from_millis(500);

/// Slack for rounding, when asking whether a whole record has arrived.
const ONE_RECORD: f64 = 0.999;

struct Cursor {
    partition: u32,
    offset: Offset,
    /// What polls have returned so far, and so what a commit stores.
    position: Time,
    /// What lies in the fetch buffer.
    fetched: Time,
}

/// Whether the member knows where to start in a partition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Offset {
    Unknown,
    Asked,
    Known,
}

/// One partition's part of the batch in hand.
struct Slice {
    partition: u32,
    from: Time,
    to: Time,
    /// The records a second by which the lag falls while the batch runs.
    drain: f64,
}

#[derive(Clone, Copy)]
struct Stream {
    since: Time,
    /// The length of the short batches that it stands for.
    cycle: Span,
}

/// The times of a batch: its fixed work comes first, then its records.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) records_from: Time,
    pub(super) until: Time,
    /// Whether it stands for many full batches in a row, and may be cut short.
    pub(super) is_haul: bool,
}

impl Batch {
    pub(super) fn delayed(self, by: Span) -> Self {
        Self { records_from: self.records_from + by, until: self.until + by, ..self }
    }
}

/// What one poll brings besides its records.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    /// A hang, which makes it a batch and comes before the work.
    pub(super) stall: Span,
    /// For how long full batches may be taken as one.
    pub(super) haul: Span,
    pub(super) draw: Draw,
}

/// What a poll led to.
pub(super) enum Reading {
    Streaming,
    /// Not a whole record before this time.
    Waiting(Time),
    Working(Batch),
}

#[derive(Default)]
pub(super) struct Reader {
    /// In order of partition.
    cursors: Vec<Cursor>,
    unknown: usize,
    stream: Option<Stream>,
    slices: Vec<Slice>,
    draining_since: Option<Time>,
    /// Whether its batches are long even when it has caught up.
    pub(super) slow: bool,
    /// Whether its last poll left records behind, or it can never catch up.
    pub(super) behind: bool,
}

impl Reader {
    pub(super) fn partitions(&self) -> Vec<u32> {
        self.cursors.iter().map(|cursor| cursor.partition).collect()
    }

    pub(super) fn holds_exactly(&self, partitions: &[u32]) -> bool {
        self.cursors.len() == partitions.len()
            && self.cursors.iter().zip(partitions).all(|(cursor, &at)| cursor.partition == at)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cursors.is_empty()
    }

    pub(super) fn stream_cycle(&self) -> Option<Span> {
        self.stream.map(|stream| stream.cycle)
    }

    /// The records a second that arrive on the partitions that it reads.
    pub(super) fn rate(&self, log: &Log) -> f64 {
        // A sum of nothing would be minus zero, whose inverse is no time at all.
        self.known().fold(0.0, |sum, cursor| sum + log.rate(cursor.partition))
    }

    pub(super) fn add(&mut self, now: Time, partitions: &[u32], log: &mut Log, profile: &Profile) {
        self.pause(now, log, profile);
        let cursor =
            |&partition| Cursor { partition, offset: Offset::Unknown, position: now, fetched: now };
        self.cursors.extend(partitions.iter().map(cursor));
        self.cursors.sort_by_key(|cursor| cursor.partition);
        self.unknown += partitions.len();
    }

    pub(super) fn remove(
        &mut self,
        now: Time,
        partitions: &[u32],
        log: &mut Log,
        profile: &Profile,
    ) {
        self.pause(now, log, profile);
        let mut leaving = partitions.iter().peekable();
        self.cursors.retain(|cursor| leaving.next_if_eq(&&cursor.partition).is_none());
        self.unknown = self.cursors.len() - self.known().count();
        self.behind &= !self.cursors.is_empty();
    }

    /// Takes up its partitions as they would be after many batches of length `cycle`, the latest
    /// of which was polled at `polled`.
    pub(super) fn start_in_batch(&mut self, polled: Time, cycle: Span, log: &mut Log) {
        let (from, to) = (polled - cycle * 2, polled - cycle);
        for cursor in &mut self.cursors {
            (cursor.offset, cursor.position, cursor.fetched) = (Offset::Known, to, polled);
            log.start_behind(cursor.partition, from, from);
            self.slices.push(Slice { partition: cursor.partition, from, to, drain: 0.0 });
        }
        (self.unknown, self.slow) = (0, true);
    }

    /// Stores its positions. A stream's position is what had been produced `at` that time.
    pub(super) fn commit(&self, at: Time, log: &mut Log) {
        for cursor in self.known() {
            let position =
                if self.stream.is_some() { at.max(cursor.position) } else { cursor.position };
            log.commit(cursor.partition, position);
        }
    }

    /// Stops streaming, with everything processed.
    pub(super) fn pause(&mut self, now: Time, log: &mut Log, profile: &Profile) {
        self.end_stream(now, now, log, profile);
    }

    /// Stops streaming, with the records since `reached` not processed.
    pub(super) fn end_stream(
        &mut self,
        now: Time,
        reached: Time,
        log: &mut Log,
        profile: &Profile,
    ) {
        let Some(Stream { since, .. }) = self.stream.take() else { return };
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.offset == Offset::Known) {
            log.end_stream(now, cursor.partition, since, reached);
            if let Some(until) = profile.unreadable_until(cursor.partition, log) {
                log.skip(
                    cursor.partition,
                    log.records(cursor.partition, since, reached.min(until)),
                );
            }
            (cursor.position, cursor.fetched) = (now, now);
        }
    }

    /// Learns where its new partitions start. With records to return, a poll does not wait for
    /// the answer, so that takes one more poll.
    pub(super) fn learn_offsets(&mut self, now: Time, log: &mut Log, profile: &Profile) {
        if self.unknown == 0 {
            return;
        }
        self.pause(now, log, profile);
        let waits = self.unknown == self.cursors.len() || self.buffered(log) < ONE_RECORD;
        for cursor in &mut self.cursors {
            match cursor.offset {
                Offset::Unknown if !waits => cursor.offset = Offset::Asked,
                Offset::Unknown | Offset::Asked => {
                    let reset = if profile.consumer.resets_to_latest { now } else { Time::ZERO };
                    let start = log.committed(cursor.partition).unwrap_or(reset);
                    (cursor.offset, cursor.position, cursor.fetched) =
                        (Offset::Known, start, start);
                    self.unknown -= 1;
                }
                Offset::Known => {}
            }
        }
    }

    /// Whether the next record of some partition is one that the application cannot read.
    pub(super) fn faces_unreadable(&self, log: &Log, profile: &Profile) -> bool {
        self.known().any(|&Cursor { partition, position, .. }| {
            let until = profile.unreadable_until(partition, log);
            until.is_some_and(|until| log.records(partition, position, until) > 0.0)
        })
    }

    /// One poll.
    pub(super) fn read(
        &mut self,
        now: Time,
        poll: Poll,
        log: &mut Log,
        profile: &Profile,
    ) -> Reading {
        let stall = poll.stall;
        if self.stream.is_some() && stall == Span::ZERO {
            return Reading::Streaming;
        }
        self.pause(now, log, profile);
        let pace = &profile.pace;
        let rate = self.rate(log);
        let cycle = pace.steady_cycle(rate);
        self.slow = rate > 0.0 && !pace.is_prompt(cycle);
        let backlog: f64 = self.known().map(|at| log.records(at.partition, at.position, now)).sum();
        let trivial = backlog < ONE_RECORD || pace.mean_length(backlog) <= PROMPT;
        self.behind = cycle.is_none();
        if stall == Span::ZERO && !self.slow && trivial {
            self.begin_stream(now, cycle.unwrap_or_default(), log, profile);
            return Reading::Streaming;
        }
        if stall == Span::ZERO && backlog < ONE_RECORD {
            return Reading::Waiting(
                now + Span::from_secs_f64((1.0 - backlog) / rate) + Span::TICK,
            );
        }
        Reading::Working(self.take_batch(now, poll, log, pace))
    }

    /// Takes records from the buffer. Only an empty buffer is filled first.
    pub(super) fn take_batch(&mut self, now: Time, poll: Poll, log: &Log, pace: &Pace) -> Batch {
        let Poll { stall, haul, draw } = poll;
        let mut buffered = self.buffered(log);
        if buffered < ONE_RECORD {
            self.cursors.iter_mut().for_each(|cursor| cursor.fetched = now);
            buffered = self.buffered(log);
        }
        let step = pace.records_in(PROMPT);
        let hauled = if haul > PROMPT && pace.can_haul() {
            pace.records_in(haul).min(buffered - step)
        } else {
            0.0
        };
        let is_haul = hauled >= 2.0 * step;
        let records = self
            .take((if is_haul { hauled } else { step } / buffered.max(ONE_RECORD)).min(1.0), log);
        self.prefetch(now, log);
        let (fixed, per_record) = pace.draw(records, draw);
        let until = now + (stall + fixed + per_record).max(Span::TICK);
        let records_from =
            if is_haul || stall + fixed <= PROMPT { now } else { now + stall + fixed };
        Batch { records_from, until, is_haul }
    }

    fn begin_stream(&mut self, now: Time, cycle: Span, log: &mut Log, profile: &Profile) {
        for &Cursor { partition, position, .. } in self.known() {
            process(
                now,
                &Slice { partition, from: position, to: now, drain: 0.0 },
                now,
                log,
                profile,
            );
            log.begin_stream(now, partition);
        }
        for cursor in &mut self.cursors {
            cursor.position = now;
        }
        self.stream = Some(Stream { since: now, cycle });
    }

    /// Takes this share of each partition's buffer, and returns how many records that is.
    fn take(&mut self, share: f64, log: &Log) -> f64 {
        self.behind |= share < 1.0;
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.offset == Offset::Known) {
            let step = (cursor.fetched - cursor.position).scaled(share).max(Span::TICK);
            let (from, to) = (cursor.position, cursor.fetched.min(cursor.position + step));
            cursor.position = to;
            self.slices.push(Slice { partition: cursor.partition, from, to, drain: 0.0 });
        }
        self.slices.iter().map(|slice| log.records(slice.partition, slice.from, slice.to)).sum()
    }

    /// Fetching runs one poll ahead. A fetch that finds nothing returns with the next record.
    fn prefetch(&mut self, now: Time, log: &Log) {
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.position == cursor.fetched) {
            cursor.fetched = now.max(cursor.position);
        }
        if !self.slow {
            return;
        }
        let wait = Span::from_secs_f64((1.0 - self.buffered(log)) / self.rate(log)) + Span::TICK;
        if wait > Span::TICK && wait <= FETCH_WAIT {
            self.cursors.iter_mut().for_each(|cursor| cursor.fetched = now + wait);
        }
    }

    /// Whether, between two batches, it is about as far behind as batches of `cycle` leave it.
    pub(super) fn is_steady(&self, now: Time, cycle: Span, log: &Log) -> bool {
        let in_place =
            |cursor: &Cursor| (cycle..=cycle.scaled(2.2)).contains(&(now - cursor.position));
        self.unknown == 0
            && self.rate(log) * cycle.as_secs_f64() >= 1.0
            && self.cursors.iter().all(in_place)
    }

    /// From now on its lag stays as it is.
    pub(super) fn begin_cruise(&mut self, now: Time, log: &mut Log) {
        for &Cursor { partition, position, .. } in &self.cursors {
            let drain = log.rate(partition);
            log.shift_lag(now, partition, 0.0, -drain);
            self.slices.push(Slice { partition, from: position, to: position, drain });
        }
        self.draining_since = Some(now);
    }

    /// Moves on by the records that arrived during `polls`, as the batches in that time would have.
    pub(super) fn end_cruise(
        &mut self,
        now: Time,
        polls: Range<Time>,
        log: &mut Log,
        profile: &Profile,
    ) {
        self.stop_draining(now, log);
        let length = polls.end - polls.start;
        for (cursor, slice) in self.cursors.iter_mut().zip(self.slices.drain(..)) {
            cursor.position += length;
            cursor.fetched += length;
            process(now, &Slice { to: cursor.position, ..slice }, polls.start, log, profile);
        }
    }

    /// Stores the positions that a cruise had this long ago.
    pub(super) fn commit_earlier(&self, ago: Span, log: &mut Log) {
        self.known().for_each(|cursor| log.commit(cursor.partition, cursor.position - ago));
    }

    /// The batch has reached its records, and will work through them evenly.
    pub(super) fn begin_records(&mut self, now: Time, until: Time, log: &mut Log) {
        for slice in &mut self.slices {
            let fresh = log.unprocessed(now, slice.partition, slice.from, slice.to);
            slice.drain = fresh / (until - now).as_secs_f64();
            log.shift_lag(now, slice.partition, 0.0, -slice.drain);
        }
        self.draining_since = Some(now);
    }

    /// Processes the batch in hand as far as it has come by `now`.
    pub(super) fn end_batch(&mut self, now: Time, batch: Batch, log: &mut Log, profile: &Profile) {
        let share = match now < batch.until {
            true if now <= batch.records_from => 0.0,
            true => {
                (now - batch.records_from).as_secs_f64()
                    / (batch.until - batch.records_from).as_secs_f64()
            }
            false => 1.0,
        };
        self.stop_draining(now, log);
        for mut slice in self.slices.drain(..) {
            slice.to = now.min(slice.from + (slice.to - slice.from).scaled(share));
            if share > 0.0 {
                process(now, &slice, batch.records_from, log, profile);
            }
            if batch.is_haul
                && let Ok(at) =
                    self.cursors.binary_search_by_key(&slice.partition, |at| at.partition)
            {
                self.cursors[at].position = slice.to;
            }
        }
    }

    /// Takes back the progress shown so far, which [`Log::process`] will book for real.
    pub(super) fn stop_draining(&mut self, now: Time, log: &mut Log) {
        let Some(since) = self.draining_since.take() else { return };
        for slice in &self.slices {
            log.shift_lag(
                now,
                slice.partition,
                slice.drain * (now - since).as_secs_f64(),
                slice.drain,
            );
        }
    }

    fn buffered(&self, log: &Log) -> f64 {
        self.known().map(|at| log.records(at.partition, at.position, at.fetched)).sum()
    }

    fn known(&self) -> impl Iterator<Item = &Cursor> {
        self.cursors.iter().filter(|cursor| cursor.offset == Offset::Known)
    }
}

#[inline]
fn process(now: Time, slice: &Slice, begun: Time, log: &mut Log, profile: &Profile) {
    let &Slice { partition, from, to, .. } = slice;
    if let Some(until) = profile.unreadable_until(partition, log) {
        log.skip(partition, log.unprocessed(now, partition, from, to.min(until)));
    }
    log.process(now, partition, from, to, begun);
}
