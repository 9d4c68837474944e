//! A member's place in its partitions: fetching, processing and the offsets that it commits.
//!
//! A member that keeps up with short batches *streams*: it processes each record as it arrives and
//! needs no events. Any other works batch by batch.

mod batches;
mod leaders;

use std::ops::Range;

use rollcast_engine::{Span, Time};

use super::batch::{Poll, Reading};
use crate::log::{Handover, Log, Offsets};
use crate::pace::PROMPT;
use crate::profile::Profile;
use crate::protocol::{Fatal, Positions};
use crate::sets::Partitions;
use crate::settings::Reset;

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
    /// It knows, but the brokers give it nothing.
    CutOff,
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
    /// Whether it could stream with all its partitions, even if some are now cut off.
    suits_all: bool,
    /// The length of the short batches that it stands for.
    cycle: Span,
}

#[derive(Default)]
pub(super) struct Reader {
    /// In order of partition.
    cursors: Vec<Cursor>,
    /// The partitions of those.
    held: Partitions,
    unknown: usize,
    stream: Option<Stream>,
    slices: Vec<Slice>,
    draining_since: Option<Time>,
    /// Whether its batches are long even when it has caught up.
    pub(super) slow: bool,
    /// Whether its last poll left records behind.
    pub(super) has_backlog: bool,
    /// Whether it has yet to catch up since something last happened to it. A backlog that only
    /// the varying length of its batches brings about is part of its steady state.
    pub(super) is_recovering: bool,
}

impl Cursor {
    fn has_position(&self) -> bool {
        matches!(self.offset, Offset::Known | Offset::CutOff)
    }

    /// Processes its backlog at once, and then each record as it arrives.
    #[inline(always)]
    fn begin_stream(&mut self, now: Time, log: &mut Log, profile: &Profile) {
        let (partition, from) = (self.partition, std::mem::replace(&mut self.position, now));
        skip_unreadable(now, partition, from..now, log, profile);
        log.resume_stream(now, partition, from);
    }

    /// While it streams, its position is where the stream began.
    #[inline(always)]
    fn end_stream(&mut self, now: Time, reached: Time, log: &mut Log, profile: &Profile) {
        let Self { partition, position: since, .. } = *self;
        log.end_stream(now, partition, since, reached);
        if let Some(until) = profile.unreadable_until(partition, log) {
            log.skip(partition, log.records(partition, since, reached.min(until)));
        }
        (self.position, self.fetched) = (now, now);
    }
}

impl Reader {
    pub(super) fn partitions(&self) -> Partitions {
        self.held.clone()
    }

    pub(super) fn holds_exactly(&self, partitions: &Partitions) -> bool {
        self.held == *partitions
    }

    /// Whether it streams, and has no partition whose offset it has yet to learn.
    pub(super) fn streams_all(&self) -> bool {
        self.stream.is_some() && self.unknown == 0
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

    /// The records a second that arrive on all its partitions.
    pub(super) fn offered(&self, log: &Log) -> f64 {
        self.cursors.iter().fold(0.0, |sum, cursor| sum + log.rate(cursor.partition))
    }

    /// Says why their next owners will repeat its work, where it is the furthest ahead.
    pub(super) fn hand_over(&self, now: Time, partitions: &[u32], why: Handover, log: &mut Log) {
        let is_all = partitions.len() == self.cursors.len();
        for cursor in &self.cursors {
            if (is_all || partitions.binary_search(&cursor.partition).is_ok())
                && cursor.has_position()
                && (self.stream.is_some() && cursor.offset == Offset::Known
                    || cursor.position >= log.processed(now, cursor.partition))
            {
                log.hand_over(cursor.partition, why);
            }
        }
    }

    pub(super) fn add(
        &mut self,
        now: Time,
        partitions: &Partitions,
        log: &mut Log,
        profile: &Profile,
    ) {
        self.pause(now, log, profile);
        let cursor =
            |&partition| Cursor { partition, offset: Offset::Unknown, position: now, fetched: now };
        self.cursors.extend(partitions.iter().map(cursor));
        if self.held.is_empty() {
            self.held = partitions.clone();
        } else {
            self.cursors.sort_by_key(|cursor| cursor.partition);
            self.list_cursors();
        }
        self.unknown += partitions.len();
        self.is_recovering = true;
    }

    pub(super) fn remove(
        &mut self,
        now: Time,
        partitions: &[u32],
        log: &mut Log,
        profile: &Profile,
    ) {
        self.pause(now, log, profile);
        if partitions.len() == self.cursors.len() {
            self.cursors.clear();
        } else {
            self.cursors.retain(|cursor| partitions.binary_search(&cursor.partition).is_err());
        }
        self.list_cursors();
        self.unknown = self.cursors.iter().filter(|cursor| !cursor.has_position()).count();
        self.has_backlog &= !self.cursors.is_empty();
    }

    /// Takes up its partitions as they would be after many batches of length `cycle`, the latest
    /// of which was polled at `polled`.
    pub(super) fn start_in_batch(
        &mut self,
        polled: Time,
        cycle: Span,
        log: &mut Log,
        profile: &Profile,
    ) {
        let to = if profile.is_librdkafka() { polled } else { polled - cycle };
        let from = to - cycle;
        for cursor in &mut self.cursors {
            (cursor.offset, cursor.position, cursor.fetched) = (Offset::Known, to, polled);
            log.start_behind(cursor.partition, from);
            self.slices.push(Slice { partition: cursor.partition, from, to, drain: 0.0 });
        }
        (self.unknown, self.slow) = (0, true);
    }

    /// What a commit stores. A stream's position is what had been produced `at` that time.
    pub(super) fn offsets(&self, at: Time, profile: &Profile) -> impl Iterator<Item = (u32, Time)> {
        let in_hand = if profile.consumer.stores_on_poll { &[][..] } else { &self.slices[..] };
        let at_least = if self.stream.is_some() { at } else { Time::from_micros(i64::MIN) };
        self.cursors.iter().filter(|cursor| cursor.has_position()).map(
            move |&Cursor { partition, position, offset, .. }| match in_hand
                .binary_search_by_key(&partition, |slice| slice.partition)
            {
                Ok(place) => (partition, in_hand[place].from),
                Err(_) if offset == Offset::CutOff => (partition, position),
                Err(_) => (partition, position.max(at_least)),
            },
        )
    }

    /// The same, to be sent.
    #[inline]
    pub(super) fn positions(&self, now: Time, profile: &Profile) -> Positions {
        let streams = self.stream.is_some();
        let is_level = |at: &Cursor| at.offset == Offset::Known && (streams || at.position == now);
        if self.slices.is_empty() && self.cursors.iter().all(is_level) {
            return Positions::Level(self.partitions(), now);
        }
        Positions::Each(self.offsets(now, profile).collect())
    }

    /// Stops streaming, with everything processed.
    #[inline]
    pub(super) fn pause(&mut self, now: Time, log: &mut Log, profile: &Profile) {
        if self.stream.is_some() {
            self.end_stream(now, now, log, profile);
        }
    }

    /// Stops streaming, with the records since `reached` not processed.
    pub(super) fn end_stream(
        &mut self,
        now: Time,
        reached: Time,
        log: &mut Log,
        profile: &Profile,
    ) {
        if self.stream.take().is_some() {
            for cursor in self.cursors.iter_mut().filter(|cursor| cursor.offset == Offset::Known) {
                cursor.end_stream(now, reached, log, profile);
            }
        }
    }

    /// Learns where its new partitions start. With records to return, a poll does not wait for
    /// the answer, so that takes one more poll.
    pub(super) fn learn_offsets(
        &mut self,
        now: Time,
        committed: &Offsets,
        log: &mut Log,
        profile: &Profile,
    ) -> Result<(), Fatal> {
        if self.unknown == 0 {
            return Ok(());
        }
        self.pause(now, log, profile);
        let waits = profile.is_librdkafka()
            || self.unknown == self.cursors.len()
            || self.buffered(log) < ONE_RECORD;
        for cursor in &mut self.cursors {
            match cursor.offset {
                Offset::Unknown if !waits => cursor.offset = Offset::Asked,
                Offset::Unknown | Offset::Asked => {
                    let start = match committed.get(cursor.partition) {
                        Some(offset) => offset,
                        None => reset(now, cursor.partition, log, profile)?,
                    };
                    let offset = if log.is_cut_off(cursor.partition) {
                        Offset::CutOff
                    } else {
                        Offset::Known
                    };
                    (cursor.offset, cursor.position, cursor.fetched) = (offset, start, start);
                    self.unknown -= 1;
                }
                Offset::Known | Offset::CutOff => {}
            }
        }
        Ok(())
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
        let backlog =
            self.known().fold(0.0, |sum, at| sum + log.records(at.partition, at.position, now));
        let trivial = backlog < ONE_RECORD || pace.mean_length(backlog) <= PROMPT;
        // Once a slow member has caught up, one poll's records are in the buffer and the next
        // one's have arrived.
        let is_usual = self.slow && !self.has_backlog && backlog <= 2.0 * pace.max_records();
        self.is_recovering &= stall > Span::ZERO || !is_usual;
        self.has_backlog = false;
        if stall == Span::ZERO && !self.slow && trivial {
            self.begin_stream(now, cycle.unwrap_or_default(), log, profile);
            return Reading::Streaming;
        }
        if stall == Span::ZERO && backlog < ONE_RECORD {
            let arrival = now + Span::from_secs_f64((1.0 - backlog) / rate) + Span::TICK;
            self.known().for_each(|cursor| log.expect_record(cursor.partition, arrival));
            return Reading::Waiting(arrival);
        }
        Reading::Working(self.take_batch(now, poll, log, profile))
    }

    fn begin_stream(&mut self, now: Time, cycle: Span, log: &mut Log, profile: &Profile) {
        let mut has_all = true;
        for cursor in &mut self.cursors {
            match cursor.offset {
                Offset::Known => cursor.begin_stream(now, log, profile),
                Offset::CutOff => has_all = false,
                Offset::Unknown | Offset::Asked => cursor.position = now,
            }
        }
        let pace = &profile.pace;
        let suits_all = has_all || pace.is_prompt(pace.steady_cycle(self.offered(log)));
        self.stream = Some(Stream { suits_all, cycle });
    }

    fn list_cursors(&mut self) {
        self.held = Partitions::of(self.cursors.iter().map(|cursor| cursor.partition));
    }

    fn buffered(&self, log: &Log) -> f64 {
        self.known().map(|at| log.records(at.partition, at.position, at.fetched)).sum()
    }

    fn known(&self) -> impl Iterator<Item = &Cursor> {
        self.cursors.iter().filter(|cursor| cursor.offset == Offset::Known)
    }
}

/// Where a member starts on a partition that has no committed offset.
#[cold]
fn reset(now: Time, partition: u32, log: &mut Log, profile: &Profile) -> Result<Time, Fatal> {
    log.hand_over(partition, Handover::Reset);
    match profile.consumer.reset {
        Reset::Latest => Ok(now),
        Reset::Earliest => Ok(log.earliest(now, partition, profile.retention)),
        Reset::ByDuration(age) => Ok(log.earliest(now, partition, age.min(profile.retention))),
        Reset::Fail => Err(Fatal::NoOffset),
    }
}

#[inline]
fn process(now: Time, slice: &Slice, begun: Time, log: &mut Log, profile: &Profile) {
    let &Slice { partition, from, to, .. } = slice;
    skip_unreadable(now, partition, from..to, log, profile);
    log.process(now, partition, from, to, begun);
}

#[inline]
fn skip_unreadable(
    now: Time,
    partition: u32,
    offsets: Range<Time>,
    log: &mut Log,
    profile: &Profile,
) {
    if let Some(until) = profile.unreadable_until(partition, log) {
        log.skip(partition, log.unprocessed(now, partition, offsets.start, offsets.end.min(until)));
    }
}
