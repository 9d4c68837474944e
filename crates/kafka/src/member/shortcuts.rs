//! Runs of like batches, which are simulated as one until something happens to the member.
//!
//! A *haul* is a run of full batches through a backlog. A *cruise* is the steady state of a member
//! that keeps up, with batches too long for a stream.

use rollcast_engine::{Span, Ticker, Time};

use super::reader::Poll;
use super::thread::Thread;
use super::{Context, Member};
use crate::config::Commit;
use crate::log::Log;

const LONGEST_HAUL: Span = Span::from_secs(30);

/// The batches after any news that are simulated one by one, for their length to settle.
const SETTLING_BATCHES: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Cruise {
    since: Time,
    cycle: Span,
}

impl Member {
    fn expects_nothing(&self) -> bool {
        !self.heart.has_news() && self.is_at_rest()
    }

    /// How long it may work through its backlog in one haul.
    pub(super) fn haul_length(&self, now: Time) -> Span {
        if !self.reader.behind || !self.expects_nothing() {
            return Span::ZERO;
        }
        let longest = LONGEST_HAUL.min(self.profile.consumer.max_poll_interval);
        if self.profile.commit == Commit::Auto {
            longest.min(self.commits.due() - now)
        } else {
            longest
        }
    }

    /// Begins a cruise in place of the next batch, if it can. Says whether it did.
    pub(super) fn begin_cruise(&mut self, cx: &mut Context<'_>) -> bool {
        let (pace, patience) = (&self.profile.pace, self.profile.consumer.max_poll_interval);
        let is_routine = self.quiet_batches >= SETTLING_BATCHES
            && self.expects_nothing()
            && pace.can_haul()
            && pace.longest_batch() < patience;
        if !is_routine {
            return false;
        }
        let cycle = self.cycle(cx.log).filter(|&cycle| cycle > Span::ZERO);
        let Some(cycle) = cycle.filter(|&cycle| self.reader.is_steady(cx.now, cycle, cx.log))
        else {
            return false;
        };
        self.reader.begin_cruise(cx.now, cx.log);
        self.thread = Thread::Cruising(Cruise { since: cx.now, cycle });
        true
    }

    /// Books the batches of a cruise that have ended, and returns when the next was polled.
    pub(super) fn book_cruise(&mut self, now: Time, cruise: Cruise, log: &mut Log) -> Time {
        let polled = Ticker::new(cruise.since, cruise.cycle).last_at_or_before(now);
        self.reader.end_cruise(now, cruise.since..polled, log, &self.profile);
        polled
    }

    /// Something has happened, so it goes back to single batches. Says whether it is now polling.
    pub(super) fn end_shortcut(&mut self, cx: &mut Context<'_>) -> bool {
        self.quiet_batches = 0;
        if self.thread.is_hauling() {
            self.return_to_poll(cx);
            return true;
        }
        let Thread::Cruising(cruise) = self.thread else { return false };
        let polled = self.book_cruise(cx.now, cruise, cx.log);
        if let Some(at) = self.commits.pass_cruise(polled, cruise.cycle, &self.profile) {
            self.reader.commit_earlier(polled - at, cx.log);
        }
        let poll = Poll { stall: Span::ZERO, haul: Span::ZERO, draw: self.draw() };
        let batch = self.reader.take_batch(polled, poll, cx.log, &self.profile.pace);
        self.begin_batch(batch, false, cx);
        false
    }
}
