//! Decides when a completed rollout has settled.

use rollcast_engine::{Span, Time};

use super::script::Script;
use super::simulator::Simulator;
use crate::autoscaler::Autoscaler;
use crate::event::{Event, rank};
use crate::workload::Workload;

/// How often to look while something is under way. It affects only the work, not the scores.
const GLANCE: Span = Span::from_secs(10);

/// A shorter watch cannot tell a backlog that grows for good from one that is about to drain.
const LEAST_EVIDENCE: Span = Span::from_secs(60);

pub(super) enum Settling {
    /// Too early to say.
    Open,
    /// Nothing has moved, been down or lagged since this time.
    Settled(Time),
    /// Still moving at the limit.
    Restless,
}

#[derive(Default)]
pub(super) struct Watch {
    completed: Option<Time>,
    is_watching: bool,
    /// The later half of the time that the cluster gets to settle in.
    later_half: Span,
    /// For how much of that some traffic went unserved.
    short_for: Span,
}

impl Watch {
    pub(super) fn begin<W: Workload>(
        &mut self,
        completed: Option<Time>,
        simulator: &mut Simulator<'_, W>,
    ) {
        self.completed = completed;
        if completed.is_some() && !std::mem::replace(&mut self.is_watching, true) {
            simulator.push(simulator.now(), rank::ENDING, Event::Watch);
        }
    }

    /// Whether a cluster that has not settled is losing ground, and not just restless.
    pub(super) fn falls_behind(&self) -> bool {
        self.later_half >= LEAST_EVIDENCE && self.short_for >= self.later_half / 2
    }

    pub(super) fn look<W: Workload>(
        &mut self,
        script: &Script,
        simulator: &mut Simulator<'_, W>,
    ) -> Settling {
        let now = simulator.now();
        let look_again = |at, simulator: &mut Simulator<'_, W>| {
            simulator.push(at, rank::ENDING, Event::Watch);
            Settling::Open
        };
        let (Some(completed), Some(scripted)) = (self.completed, script.finished_at()) else {
            return look_again(now + GLANCE.max((now - Time::ZERO) / 20), simulator);
        };
        let undisturbed_since = completed.max(scripted);
        let limit = undisturbed_since + simulator.plan().settle_limit;
        let end = limit.min(Time::ZERO + simulator.plan().horizon).max(undisturbed_since);
        self.later_half = (end - undisturbed_since) / 2;
        if now + self.later_half > end && simulator.ledger().is_short() {
            self.short_for += GLANCE;
        }

        let Some(calm_since) = calm_since(simulator) else {
            return if now >= limit {
                Settling::Restless
            } else {
                look_again(limit.min(now + GLANCE), simulator)
            };
        };
        let still_since = calm_since.max(simulator.last_pod_change());
        let patience = simulator.plan().autoscaler().map_or(Span::ZERO, Autoscaler::patience);
        let quiet = simulator.workload().quiet_period(simulator.scene()).max(patience);
        let proven_at = still_since.max(undisturbed_since) + quiet;
        if still_since > limit {
            Settling::Restless
        } else if now >= proven_at {
            Settling::Settled(calm_since)
        } else {
            look_again(if now < limit { proven_at.min(limit) } else { proven_at }, simulator)
        }
    }

    /// The horizon has come before any proof. A cluster counts as settled if it has been still for
    /// most of the time since it was left alone.
    pub(super) fn last_look<W: Workload>(
        &self,
        script: &Script,
        simulator: &mut Simulator<'_, W>,
    ) -> Option<Time> {
        let undisturbed_since = self.completed?.max(script.finished_at()?);
        let calm_since = calm_since(simulator)?;
        let still_since = calm_since.max(simulator.last_pod_change()).max(undisturbed_since);
        let is_mostly_still = still_since + (still_since - undisturbed_since) <= simulator.now();
        is_mostly_still.then_some(calm_since)
    }
}

/// When the last move, outage or lag ended, unless one is under way.
fn calm_since<W: Workload>(simulator: &mut Simulator<'_, W>) -> Option<Time> {
    let now = simulator.now();
    if simulator.ledger().units_down() > 0
        || simulator.scene().tiers.iter().any(|(_, pods)| pods.is_changing())
    {
        return None;
    }
    let caught_up = simulator.with(|workload, cx| workload.caught_up_at(cx))?;
    Some(caught_up.max(simulator.ledger().calm_since(now)?))
}
