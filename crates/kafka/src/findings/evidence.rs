//! What a run remembers for its findings.

use std::collections::BTreeMap;

use rollcast_engine::{Span, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::Trigger;

use crate::protocol::Fatal;

#[derive(Default)]
pub(crate) struct Evidence {
    /// Sessions of ended members that ran out.
    pub(super) expiries: Vec<Expiry>,
    /// Those of them whose instance id has not come back.
    awaited: BTreeMap<String, usize>,
    pub(super) static_starts: usize,
    /// Stops that ended before the members had closed.
    pub(super) cuts: Vec<(Cut, ProcessId)>,
    /// The most pods that passed for Ready while still starting, when another was stopped.
    pub(super) most_early: usize,
    pub(super) poll_timeouts: Vec<(ProcessId, Span)>,
    /// The first process to meet each fatal error, and how many did.
    pub(super) fatals: Vec<(Fatal, ProcessId, usize)>,
    pub(crate) rebalance_began: Time,
    /// The barriers that waited for a member that was running, and for one that was not.
    pub(super) slow_barriers: Barriers,
    pub(super) absent_barriers: Barriers,
    pub(crate) grew_at: Option<Time>,
    pub(super) growth_unnoticed: Span,
    pub(crate) unread_topic: Option<u32>,
}

pub(crate) struct Expiry {
    pub(crate) process: ProcessId,
    pub(crate) trigger: Trigger,
    /// Whether the member got to the end of `close()`.
    pub(crate) closed: bool,
    pub(crate) silent_since: Time,
    /// The partition-seconds that waited for it.
    pub(crate) idle: f64,
    /// How long its instance id was away, if it came back.
    pub(crate) returned: Option<Span>,
}

/// What ended a stop early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    Grace,
    ShutdownPhase,
    Exit,
}

#[derive(Default)]
pub(super) struct Barriers {
    /// The longest wait, whom it was for, and how many partitions were down at its end.
    pub(super) longest: Option<(Span, ProcessId, u32)>,
    pub(super) idle: f64,
}

/// A member's share of the work at the end of the run.
pub(crate) struct Occupancy {
    pub(crate) process: ProcessId,
    pub(crate) partitions: usize,
    pub(crate) rate: f64,
    pub(crate) capacity: f64,
}

impl Evidence {
    pub(crate) fn see_start(&mut self, now: Time, instance: Option<&str>) {
        self.static_starts += usize::from(instance.is_some());
        if let Some(index) = instance.and_then(|instance| self.awaited.remove(instance)) {
            let expiry = &mut self.expiries[index];
            expiry.returned = Some(now - expiry.silent_since);
        }
    }

    pub(crate) fn see_expiry(&mut self, expiry: Expiry, instance: Option<&str>) {
        self.awaited.extend(instance.map(|instance| (instance.into(), self.expiries.len())));
        self.expiries.push(expiry);
    }

    pub(crate) fn see_sigterm(&mut self, ready_but_starting: usize) {
        self.most_early = self.most_early.max(ready_but_starting);
    }

    pub(crate) fn see_cut(&mut self, process: ProcessId, cut: Cut) {
        self.cuts.push((cut, process));
    }

    pub(crate) fn see_poll_timeout(&mut self, process: ProcessId, away: Span) {
        self.poll_timeouts.push((process, away));
    }

    pub(crate) fn see_fatal(&mut self, process: ProcessId, fatal: Fatal) {
        match self.fatals.iter_mut().find(|(other, ..)| *other == fatal) {
            Some((.., count)) => *count += 1,
            None => self.fatals.push((fatal, process, 1)),
        }
    }

    pub(crate) fn see_rebalance(&mut self, now: Time) {
        self.rebalance_began = now;
        if let Some(grew_at) = self.grew_at.take() {
            self.growth_unnoticed = self.growth_unnoticed.max(now - grew_at);
        }
    }

    pub(crate) fn see_barrier(&mut self, now: Time, last: ProcessId, absent: bool, down: u32) {
        let barriers = if absent { &mut self.absent_barriers } else { &mut self.slow_barriers };
        let wait = now - self.rebalance_began;
        barriers.idle += wait.as_secs_f64() * f64::from(down);
        if down > 0 && barriers.longest.is_none_or(|(longest, ..)| wait > longest) {
            barriers.longest = Some((wait, last, down));
        }
    }
}
