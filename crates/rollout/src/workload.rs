//! The half of a system that runs.

use rollcast_engine::{Span, Time};
use rollcast_kube::{ProcessId, Signal, SpecId};
use rollcast_ledger::{Scores, TierId};

use crate::autoscaler::Lag;
use crate::context::{Context, Scene};
use crate::finding::Finding;
use crate::knob::{Dial, Knob, Overview};
use crate::model::{Action, Model};
use crate::outcome::Ending;
use crate::plan::Plan;
use crate::procedure::Procedure;
use crate::strategy::Strategy;

/// What runs in the pods. A value of the type is one run of a [`Model`].
pub trait Workload: Model {
    /// Its own way for a tier to follow a procedure, in place of the one that knows only Kubernetes.
    fn strategy(_tier: TierId, _procedure: &Procedure) -> Option<Box<dyn Strategy<Self>>> {
        None
    }

    /// What an operator can change about `plan`. Each choice exists on its release and client.
    fn knobs(_plan: &Plan<Self>) -> Vec<Knob> {
        Vec::new()
    }

    /// The settings that `tune` knows, its usual one first.
    fn dials(_plan: &Plan<Self>) -> Vec<Dial> {
        Vec::new()
    }

    /// What `plan` is of, at a traffic factor of 1.
    fn overview(_plan: &Plan<Self>) -> Overview {
        Overview::default()
    }

    /// The state at time 0: every pod of `cx.pods` has long been running. Adds the groups and
    /// units to the ledger.
    fn settled(cx: &mut Context<'_, Self>) -> Self;

    /// Something happens to a process. A frozen one gets only `Thaw` and `Kill`; other signals
    /// wait for it.
    fn signal(&mut self, process: ProcessId, signal: Signal, cx: &mut Context<'_, Self>);

    /// As [`signal`](Self::signal), for a process of another tier.
    fn tier_signal(
        &mut self,
        _tier: TierId,
        _process: ProcessId,
        _signal: Signal,
        _cx: &mut Context<'_, Self>,
    ) {
    }

    /// One of its own events is due.
    fn handle(&mut self, event: Self::Event, cx: &mut Context<'_, Self>);

    /// A fault or step that it admitted is due, on a running `target` if the action takes one.
    /// Returns whether it had any effect.
    fn act(
        &mut self,
        action: &Action<Self>,
        target: Option<ProcessId>,
        cx: &mut Context<'_, Self>,
    ) -> bool;

    /// A strategy issues a command.
    fn command(&mut self, command: Self::Command, cx: &mut Context<'_, Self>);

    /// A phase begins. `spec` has its cluster-wide settings, such as partition counts.
    fn begin_phase(&mut self, _spec: SpecId, _cx: &mut Context<'_, Self>) {}

    /// `cx.traffic` has changed.
    fn traffic_changed(&mut self, cx: &mut Context<'_, Self>);

    /// The leader's process, if there is one.
    fn leader(&self) -> Option<ProcessId>;

    /// As [`leader`](Self::leader), for another tier.
    fn tier_leader(&self, _tier: TierId) -> Option<ProcessId> {
        None
    }

    /// What an autoscaler reads now. `None` if the reading fails.
    fn lag(&mut self, _cx: &mut Context<'_, Self>) -> Option<Lag> {
        None
    }

    /// The view that a strategy gets.
    fn admin<'a>(&'a self, scene: Scene<'a, Self>) -> Self::Admin<'a>;

    /// `None` while something is under way that the ledger cannot see: a process starting, a
    /// session about to expire, a backlog. Otherwise, when the last backlog was drained.
    fn caught_up_at(&mut self, cx: &mut Context<'_, Self>) -> Option<Time>;

    /// How long nothing must happen before the cluster counts as settled.
    fn quiet_period(&self, scene: Scene<'_, Self>) -> Span;

    /// The run is over, and its windows are closed. Writes the last metrics.
    fn finish(&mut self, _cx: &mut Context<'_, Self>) {}

    /// Says what hurt, from its own evidence and the run's final scores.
    fn findings(&self, _ending: Ending, _scores: &Scores, _scene: Scene<'_, Self>) -> Vec<Finding> {
        Vec::new()
    }
}
