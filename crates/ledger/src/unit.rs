//! One unit's row in the books.

use rollcast_engine::{Span, Time};

use crate::harms::{Harm, Why};
use crate::ids::{GroupId, OwnerId, QueueId, UnitId};
use crate::integrals::{Clock, Counts, Weight};
use crate::reasons::{Cause, Trigger};
use crate::scores::Scores;
use crate::timeline::{Segment, Timeline};

#[derive(Clone)]
pub(crate) struct Unit {
    pub(crate) group: GroupId,
    pub(crate) weight: Weight,
    pub(crate) owner: Option<OwnerId>,
    pub(crate) moves: u32,
    /// Of the open window, or else of the last one.
    pub(crate) window_why: Why,
    pub(crate) shortfall_why: Why,
    pub(crate) shortfall_since: Time,
    /// The clock's reading up to which its downtime has been blamed.
    pub(crate) blamed_until: Clock,
    /// The downtime of its current segment up to then, whose cause may still change.
    unblamed: f64,
    pub(crate) last_queue: Option<QueueId>,
    /// No queue of its can fail a send before this.
    pub(crate) sends_safe_until: Time,
    /// Of the open window, or else of the last one.
    trigger: Trigger,
    /// While a window is open, the start of its current segment; else when the last one closed.
    pub(crate) since: Time,
    window_opened: Time,
    /// Where the latest outage began, which may be several windows ago. `NEVER` before the first.
    outage_began: Time,
}

impl Unit {
    pub(crate) fn new(now: Time, group: GroupId, weight: Weight, owner: Option<OwnerId>) -> Self {
        Self {
            group,
            weight,
            owner,
            moves: 0,
            window_why: Cause::Overload.into(),
            shortfall_why: Cause::Overload.into(),
            shortfall_since: now,
            blamed_until: Clock::default(),
            unblamed: 0.0,
            last_queue: None,
            sends_safe_until: Time::NEVER,
            trigger: Trigger::Shutdown,
            since: now,
            window_opened: now,
            outage_began: Time::NEVER,
        }
    }

    /// What keeps its traffic from being served, or last did.
    pub(crate) fn why(&self) -> Why {
        let is_held_up = self.weight.unserved == 0.0 && self.weight.shortfall > 0.0;
        if is_held_up { self.shortfall_why } else { self.window_why }
    }

    /// Returns whether that begins an outage, and does not continue one of less than `gap` ago.
    #[inline]
    pub(crate) fn open_window(&mut self, now: Time, trigger: Trigger, why: Why, gap: Span) -> bool {
        let begins = self.outage_began == Time::NEVER || self.since + gap <= now;
        (self.trigger, self.window_why) = (trigger, why);
        (self.since, self.window_opened) = (now, now);
        if begins {
            self.outage_began = now;
        }
        begins
    }

    /// Counts the window that closes, and returns its length.
    #[inline]
    pub(crate) fn count_window(&self, now: Time, counts: &mut Counts) -> Span {
        let length = now - self.window_opened;
        counts.longest_outage = counts.longest_outage.max(now - self.outage_began);
        if self.weight.rate > 0.0 {
            counts.longest_window = counts.longest_window.max(length);
        }
        length
    }

    /// Works out its downtime up to this reading of the clock, before its weight changes.
    #[inline]
    pub(crate) fn accrue(&mut self, clock: Clock, scores: &mut Scores) {
        let earlier = std::mem::replace(&mut self.blamed_until, clock);
        if self.weight.is_harmed() {
            let whole = clock.downtime_since(earlier, self.weight.rate);
            self.unblamed += whole * self.weight.unserved;
            // Where nothing is offered, nothing is held up.
            if self.weight.shortfall > 0.0 && self.weight.rate > 0.0 {
                scores.harms.add(Harm::Downtime, self.shortfall_why, whole * self.weight.held_up());
            }
        }
    }

    /// Gives the stretch of its window that ends now to the cause that it had.
    #[inline(always)]
    pub(crate) fn end_segment(
        &mut self,
        unit: UnitId,
        (now, clock): (Time, Clock),
        scores: &mut Scores,
        timeline: Option<&mut Timeline>,
    ) {
        self.accrue(clock, scores);
        let (from, unserved) = (std::mem::replace(&mut self.since, now), self.weight.unserved);
        let (Why { tier, cause }, trigger) = (self.window_why, self.trigger);
        scores.harms.add(Harm::Downtime, self.window_why, std::mem::take(&mut self.unblamed));
        let seconds = (now - from).as_secs_f64() * unserved;
        scores.causes[cause as usize] += seconds;
        scores.triggers[trigger as usize] += seconds;
        if let Some(timeline) = timeline {
            timeline.segments.push(Segment { unit, from, to: now, unserved, cause, tier, trigger });
        }
    }
}
