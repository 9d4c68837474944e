//! Reading batch by batch.

use std::ops::Range;

use rollcast_engine::{Span, Time};

use super::{Cursor, ONE_RECORD, Offset, Reader, Slice, process};
use crate::log::Log;
use crate::member::batch::{Batch, Poll};
use crate::pace::PROMPT;
use crate::profile::Profile;

impl Reader {
    /// Takes records from the buffer. librdkafka's holds all that has arrived, as a thread keeps
    /// filling it. The Java client's is filled first only if it is empty.
    pub(in crate::member) fn take_batch(
        &mut self,
        now: Time,
        poll: Poll,
        log: &Log,
        profile: &Profile,
    ) -> Batch {
        let (Poll { stall, series, draw }, pace) = (poll, &profile.pace);
        for cursor in &mut self.cursors {
            cursor.fetched = cursor.fetched.min(now).max(cursor.position);
        }
        let mut buffered = self.buffered(log);
        if buffered < ONE_RECORD || profile.is_librdkafka() {
            self.cursors.iter_mut().for_each(|cursor| cursor.fetched = now.max(cursor.position));
            buffered = self.buffered(log);
        }
        let step = pace.records_in(series.min(PROMPT));
        let in_series = if series > PROMPT && pace.has_short_batches() {
            // A part of a batch would leave exactly one poll's worth, which rounding calls low or not.
            pace.records_in(series).min(buffered - buffered % pace.max_records() - step)
        } else {
            0.0
        };
        let wanted = if in_series >= 2.0 * step { in_series } else { step };
        let records = self.take((wanted / buffered.max(ONE_RECORD)).min(1.0), log);
        self.prefetch(now, buffered - records, log, profile);
        let (fixed, per_record) = pace.draw(records, draw);
        let until = now + (stall + fixed + per_record).max(Span::TICK);
        let polls = if wanted > pace.max_records() {
            (records / pace.max_records()).round().max(1.0) as u32
        } else {
            1
        };
        let records_from =
            if polls > 1 || stall + fixed <= PROMPT { now } else { now + stall + fixed };
        Batch { records_from, until, polls }
    }

    /// Takes this share of each partition's buffer, and returns how many records that is.
    fn take(&mut self, share: f64, log: &Log) -> f64 {
        self.has_backlog = share < 1.0;
        self.slices.reserve(self.cursors.len());
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.offset == Offset::Known) {
            let Cursor { partition, position: from, fetched, .. } = *cursor;
            let to =
                log.part_way(partition, from, fetched, share).max(from + Span::TICK).min(fetched);
            cursor.position = to;
            self.slices.push(Slice { partition, from, to, drain: 0.0 });
        }
        self.slices.iter().map(|slice| log.records(slice.partition, slice.from, slice.to)).sum()
    }

    /// Fetching runs one poll ahead, so it tops up a buffer that has less than a poll `left`. A
    /// fetch that finds nothing returns with the next record.
    fn prefetch(&mut self, now: Time, left: f64, log: &Log, profile: &Profile) {
        let is_low = left < profile.pace.max_records();
        for cursor in self.cursors.iter_mut().filter(|at| is_low || at.position == at.fetched) {
            cursor.fetched = now.max(cursor.position);
        }
        if !self.slow {
            return;
        }
        let wait = Span::from_secs_f64((1.0 - self.buffered(log)) / self.rate(log)) + Span::TICK;
        if wait > Span::TICK && wait <= profile.consumer.fetch_wait {
            self.cursors.iter_mut().for_each(|cursor| cursor.fetched = now + wait);
        }
    }

    /// Whether, between two batches, it is about as far behind as batches of `cycle` leave it.
    pub(in crate::member) fn is_steady(&self, now: Time, cycle: Span, log: &Log) -> bool {
        let in_place = |cursor: &Cursor| {
            cursor.offset == Offset::Known
                && (cycle..=cycle.scaled(2.2)).contains(&(now - cursor.position))
        };
        self.rate(log) * cycle.as_secs_f64() >= 1.0 && self.cursors.iter().all(in_place)
    }

    /// From now on its lag stays as it is.
    pub(in crate::member) fn begin_steady_state(&mut self, now: Time, log: &mut Log) {
        for &Cursor { partition, position, .. } in &self.cursors {
            let drain = log.rate(partition);
            log.shift_lag(now, partition, 0.0, -drain);
            self.slices.push(Slice { partition, from: position, to: position, drain });
        }
        self.draining_since = Some(now);
    }

    /// Moves on by the records that arrived during `polls`, as the batches in that time would have.
    pub(in crate::member) fn end_steady_state(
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

    /// The batch has reached its records, and will work through them evenly.
    pub(in crate::member) fn begin_records(&mut self, now: Time, until: Time, log: &mut Log) {
        for slice in &mut self.slices {
            let fresh = log.unprocessed(now, slice.partition, slice.from, slice.to);
            slice.drain = fresh / (until - now).as_secs_f64();
            log.shift_lag(now, slice.partition, 0.0, -slice.drain);
        }
        self.draining_since = Some(now);
    }

    /// Processes the batch in hand as far as it had come at the time `reached`.
    pub(in crate::member) fn end_batch(
        &mut self,
        now: Time,
        reached: Time,
        batch: Batch,
        log: &mut Log,
        profile: &Profile,
    ) {
        let share = match reached < batch.until {
            true if reached <= batch.records_from => 0.0,
            true => {
                (reached - batch.records_from).as_secs_f64()
                    / (batch.until - batch.records_from).as_secs_f64()
            }
            false => 1.0,
        };
        self.stop_draining(now, log);
        for mut slice in self.slices.drain(..) {
            if share < 1.0 {
                slice.to = log.part_way(slice.partition, slice.from, slice.to, share);
            }
            if share > 0.0 {
                process(now, &slice, batch.records_from, log, profile);
            }
            if batch.is_series()
                && let Ok(at) =
                    self.cursors.binary_search_by_key(&slice.partition, |at| at.partition)
            {
                self.cursors[at].position = slice.to;
            }
        }
    }

    /// Takes back the progress shown so far, which [`Log::process`] will book for real.
    pub(in crate::member) fn stop_draining(&mut self, now: Time, log: &mut Log) {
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
}
