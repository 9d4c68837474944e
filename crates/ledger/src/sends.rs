//! The queues in which clients hold their sends, and what those cost.

use rollcast_engine::{Span, Time};

use crate::backlog::{Backlog, Limits};
use crate::harms::Harm;
use crate::ids::{QueueId, UnitId};
use crate::ledger::Ledger;
use crate::queue::{Flow, Queue};
use crate::timeline::Halt;

impl Ledger {
    /// Adds an empty queue of sends to `unit`. It costs nothing while its flow is served.
    pub fn add_queue(&mut self, unit: UnitId, limits: Limits) -> QueueId {
        let queue = self.queues.push(Queue {
            unit,
            next: self.units[unit].last_queue,
            nth: self.units[unit].last_queue.map_or(0, |last| self.queues[last].nth + 1),
            limits,
            flow: Flow::FREE,
            since: Time::ZERO,
            backlog: Backlog::default(),
        });
        self.units[unit].last_queue = Some(queue);
        queue
    }

    /// The queue has `flow` from now on. What is not served becomes delay and failed sends.
    /// Downtime is posted apart, as a window or a [`shortfall`](Self::shortfall).
    #[inline]
    pub fn flow(&mut self, now: Time, id: QueueId, flow: Flow) {
        self.advance_queue(now, id);
        let queue = &mut self.queues[id];
        if let Some(timeline) = &mut self.timeline
            && (queue.flow.capacity == 0.0) != (flow.capacity == 0.0)
        {
            let (unit, begins) = (queue.unit, flow.capacity == 0.0);
            timeline.halts.push(Halt { at: now, unit, queue: queue.nth, begins });
        }
        queue.flow = flow;
        if flow.capacity == f64::INFINITY {
            return self.advance_queue(now, id);
        }
        if !queue.is_idle() {
            let safe_for = queue.backlog.safe_for(flow.offered, &queue.limits);
            let safe_until = now + Span::from_secs_f64(safe_for.min(Span::LONGEST.as_secs_f64()));
            let unit = &mut self.units[queue.unit];
            unit.sends_safe_until = unit.sends_safe_until.min(safe_until);
        }
    }

    /// Books the unit's failed sends so far, before their cause changes.
    pub(crate) fn advance_queues_of(&mut self, now: Time, unit: UnitId) {
        let (mut next, mut is_idle) = (self.units[unit].last_queue, true);
        while let Some(id) = next {
            self.advance_queue(now, id);
            is_idle &= self.queues[id].is_idle();
            next = self.queues[id].next;
        }
        if is_idle {
            self.units[unit].sends_safe_until = Time::NEVER;
        }
    }

    /// The unit's parts take over its traffic, with queues of their own.
    pub(crate) fn free_queues_of(&mut self, now: Time, unit: UnitId) {
        let mut next = self.units[unit].last_queue;
        while let Some(id) = next {
            self.flow(now, id, Flow::FREE);
            next = self.queues[id].next;
        }
    }

    /// Brings every queue up to date. Returns whether all are empty, and stay so.
    pub(crate) fn advance_queues(&mut self, now: Time) -> bool {
        self.queues.ids().fold(true, |are_idle, id| {
            self.advance_queue(now, id);
            are_idle && self.queues[id].is_idle()
        })
    }

    #[inline]
    fn advance_queue(&mut self, now: Time, id: QueueId) {
        let queue = &mut self.queues[id];
        let since = std::mem::replace(&mut queue.since, now);
        if !queue.is_idle() && (since < now || queue.flow.capacity == f64::INFINITY) {
            self.book_queue(since, now, id);
        }
    }

    fn book_queue(&mut self, since: Time, now: Time, id: QueueId) {
        let queue = &mut self.queues[id];
        let (Flow { offered, capacity, why }, unit) = (queue.flow, queue.unit);
        let seconds = (now - since).as_secs_f64();
        let toll = queue.backlog.advance(seconds, offered, capacity, &queue.limits);
        let counts = &mut self.groups[self.units[unit].group].1.counts;
        counts.longest_wait = counts.longest_wait.max(toll.longest_wait);
        if toll.failed > 0.0 {
            let why = why.unwrap_or(self.units[unit].why());
            self.count(unit, Harm::FailedSends, toll.failed, why);
        }
        if let Some(after) = toll.drained_after {
            self.last_activity = self.last_activity.max(since + Span::from_secs_f64(after));
        }
    }
}
