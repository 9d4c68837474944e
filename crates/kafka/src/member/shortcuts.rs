//! Like batches are simulated as one, until something happens to the member. There are two kinds:
//! a series of full batches through a backlog, and the steady state of a member that keeps up with
//! batches too long for a stream.

use rollcast_engine::{Span, Ticker, Time};

use super::Member;
use super::batch::{Batch, Poll, Steady};
use super::message::Context;
use super::thread::Thread;
use crate::config::Commit;
use crate::log::Log;
use crate::pace::PROMPT;

const LONGEST_SERIES: Span = Span::from_secs(30);

/// The batches after any news that are simulated one by one, for their length to settle.
const SETTLING_BATCHES: u32 = 20;

impl Member {
    fn expects_nothing(&self) -> bool {
        !self.heartbeat.has_news() && self.is_at_rest()
    }

    /// How long it may work through its backlog in one series.
    pub(super) fn series_length(&self, now: Time) -> Span {
        if self.stall > Span::ZERO {
            return Span::ZERO;
        }
        if !self.reader.has_backlog || !self.expects_nothing() {
            return PROMPT;
        }
        let longest = LONGEST_SERIES.min(self.profile.consumer.max_poll_interval);
        if self.profile.commit == Commit::Auto {
            longest.min(self.commits.due - now).max(PROMPT)
        } else {
            longest
        }
    }

    /// Begins a steady state in place of the next batch, if it can. Says whether it did.
    pub(super) fn begin_steady_state(&mut self, cx: &mut Context<'_>) -> bool {
        let (pace, patience) = (&self.profile.pace, self.profile.consumer.max_poll_interval);
        let is_routine = self.quiet_batches >= SETTLING_BATCHES
            && !self.reader.has_backlog
            && self.expects_nothing()
            && pace.has_short_batches()
            && pace.longest_batch() < patience;
        if !is_routine {
            return false;
        }
        let cycle = self.cycle(cx.log).filter(|&cycle| cycle > Span::ZERO);
        let Some(cycle) = cycle.filter(|&cycle| self.reader.is_steady(cx.now, cycle, cx.log))
        else {
            return false;
        };
        self.reader.begin_steady_state(cx.now, cx.log);
        self.thread = Thread::Steady(Steady { since: cx.now, cycle });
        true
    }

    /// Books the batches of a steady state that have ended, and returns when the next was polled.
    pub(super) fn book_steady_state(&mut self, now: Time, steady: Steady, log: &mut Log) -> Time {
        let polled = Ticker::new(steady.since, steady.cycle).last_at_or_before(now);
        self.reader.end_steady_state(now, steady.since..polled, log, &self.profile);
        polled
    }

    /// Brings its committed offsets up to date, for someone who is about to read them.
    pub(crate) fn store_implied_commits(&mut self, cx: &mut Context<'_>) {
        self.split_batches(cx);
        self.catch_up_on_commits(cx);
        self.conclude(cx);
    }

    /// Something has happened, so it goes back to single batches.
    #[inline]
    pub(super) fn end_shortcut(&mut self, cx: &mut Context<'_>) {
        self.quiet_batches = 0;
        self.reader.is_recovering = true;
        if !self.thread.is_polling() {
            self.split_batches(cx);
        }
    }

    /// Books the batches of a shortcut that are done, and takes the one in hand by itself.
    fn split_batches(&mut self, cx: &mut Context<'_>) {
        let (polled, committed) = if let Thread::Steady(steady) = self.thread {
            let polled = self.book_steady_state(cx.now, steady, cx.log);
            (polled, self.commits.pass_steady_state(polled, steady.cycle, &self.profile))
        } else if let Some(batch) = self.thread.batch().filter(|batch| batch.is_series()) {
            let polled = batch.last_poll(cx.now);
            self.reader.end_batch(cx.now, polled, batch, cx.log, &self.profile);
            (polled, self.commits.pass_series(polled, &self.profile))
        } else {
            return;
        };
        if let Some(at) = committed {
            let offsets = self.reader.offsets(at, &self.profile);
            cx.offsets
                .store(offsets.map(|(partition, offset)| (partition, offset - (polled - at))));
        }
        let poll = Poll { stall: Span::ZERO, series: Span::ZERO, draw: self.jitter.next() };
        let batch = self.reader.take_batch(polled, poll, cx.log, &self.profile);
        self.begin_batch(
            Batch { until: batch.until.max(cx.now + Span::TICK), ..batch },
            Span::ZERO,
            cx,
        );
    }
}
