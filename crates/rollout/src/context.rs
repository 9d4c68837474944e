use rollcast_engine::{Draws, Queue, Span, Time};
use rollcast_kube::{Cluster, NameId, ProcessId, Report};
use rollcast_ledger::timeline::Subject;
use rollcast_ledger::{Ledger, OwnerId, TierId};

use crate::event::{Event, rank};
use crate::model::Model;
use crate::plan::Plan;
use crate::setup::{HasSetup, SetupOf};
use crate::tiers::ByTier;

/// What a workload may read, and where its effects go, while it handles one event.
pub type Context<'a, W> = ContextOf<'a, Plan<W>, <W as Model>::Event>;

/// The part of a [`Context`] that only reads.
pub type Scene<'a, W> = SceneOf<'a, Plan<W>>;

/// A [`Context`] by its parts: a plan or just its setup, and the model's events.
pub struct ContextOf<'a, P, E> {
    /// The time.
    pub now: Time,
    /// The scenario.
    pub plan: &'a P,
    /// The main tier's pods and their processes.
    pub pods: &'a Cluster,
    /// Those of every tier that is present. Each tier counts its ids from 0.
    pub tiers: &'a ByTier<Cluster>,
    /// The run's books.
    pub ledger: &'a mut Ledger,
    /// The run's randomness.
    pub draws: &'a Draws,
    /// The factor on every `msg_rate` at the moment.
    pub traffic: f64,
    /// Whether a test wants every periodic tick scheduled.
    pub every_tick: bool,
    pub(crate) queue: &'a mut Queue<Event<E>>,
    pub(crate) reports: &'a mut Vec<(TierId, ProcessId, Report)>,
}

/// The part of a [`ContextOf`] that only reads.
pub struct SceneOf<'a, P> {
    /// The time.
    pub now: Time,
    /// The scenario.
    pub plan: &'a P,
    /// The main tier's pods and their processes.
    pub pods: &'a Cluster,
    /// Those of every tier that is present.
    pub tiers: &'a ByTier<Cluster>,
}

impl<'a, P: HasSetup, E> ContextOf<'a, P, E> {
    /// The same with only the plan's setup. A model gives this to its components, whose files then
    /// need not import the type that holds them all.
    #[inline]
    pub fn narrow(&mut self) -> ContextOf<'_, SetupOf<P>, E> {
        ContextOf {
            now: self.now,
            plan: self.plan.setup(),
            pods: self.pods,
            tiers: self.tiers,
            ledger: self.ledger,
            draws: self.draws,
            traffic: self.traffic,
            every_tick: self.every_tick,
            queue: self.queue,
            reports: self.reports,
        }
    }

    /// What all runs share.
    #[inline]
    pub fn world(&self) -> &'a P::World {
        self.plan.setup().world()
    }

    /// The settings that a process was started with.
    #[inline]
    pub fn spec(&self, process: ProcessId) -> &'a P::Spec {
        self.plan.setup().spec(self.pods.process(process).spec)
    }

    /// The read-only part.
    #[inline]
    pub fn scene(&self) -> SceneOf<'_, P> {
        SceneOf { now: self.now, plan: self.plan, pods: self.pods, tiers: self.tiers }
    }

    /// The ledger's id for the name of a process's pod.
    #[inline]
    pub fn owner(&self, process: ProcessId) -> OwnerId {
        owner_id(TierId::MAIN, self.pods.process(process).name)
    }

    /// Schedules an event that belongs to no process.
    #[inline(always)]
    pub fn schedule(&mut self, at: Time, event: E) {
        self.queue.push(at, rank::WORLD, Event::Workload(event));
    }

    /// Schedules an event inside `process`. It is dropped if the process has died by then, and
    /// held while it is frozen.
    #[inline(always)]
    pub fn schedule_in(&mut self, process: ProcessId, at: Time, event: E) {
        self.queue.push(at, rank::WORLD, Event::InProcess(TierId::MAIN, process, event));
    }

    /// As [`schedule`](Self::schedule), `delay` from now.
    #[inline]
    pub fn after(&mut self, delay: Span, event: E) {
        self.schedule(self.now + delay, event);
    }

    /// As [`schedule_in`](Self::schedule_in), `delay` from now.
    #[inline]
    pub fn after_in(&mut self, process: ProcessId, delay: Span, event: E) {
        self.schedule_in(process, self.now + delay, event);
    }

    /// Lets the kubelet see something, as soon as this event has been handled.
    #[inline]
    pub fn report(&mut self, process: ProcessId, report: Report) {
        self.reports.push((TierId::MAIN, process, report));
    }

    /// Writes a note on the timeline, if there is one.
    #[inline]
    pub fn note(&mut self, subject: Subject, text: impl FnOnce() -> String) {
        self.ledger.note(self.now, subject, text);
    }

    /// Writes a note about a process: its pod's name, followed by `text`.
    #[inline]
    pub fn note_of(&mut self, process: ProcessId, text: impl FnOnce() -> String) {
        self.tier_note_of(TierId::MAIN, process, text);
    }

    /// As [`spec`](Self::spec), for a process of another tier.
    #[inline]
    pub fn tier_spec(&self, tier: TierId, process: ProcessId) -> &'a P::TierSpec {
        self.plan.setup().tier_spec(tier, self.tiers[tier].process(process).spec)
    }

    /// As [`owner`](Self::owner), for a process of any tier.
    #[inline]
    pub fn tier_owner(&self, tier: TierId, process: ProcessId) -> OwnerId {
        owner_id(tier, self.tiers[tier].process(process).name)
    }

    /// As [`schedule_in`](Self::schedule_in), for a process of any tier.
    #[inline]
    pub fn tier_schedule_in(&mut self, tier: TierId, process: ProcessId, at: Time, event: E) {
        self.queue.push(at, rank::WORLD, Event::InProcess(tier, process, event));
    }

    /// As [`report`](Self::report), for a process of any tier.
    #[inline]
    pub fn tier_report(&mut self, tier: TierId, process: ProcessId, report: Report) {
        self.reports.push((tier, process, report));
    }

    /// As [`note_of`](Self::note_of), for a process of any tier.
    #[inline]
    pub fn tier_note_of(
        &mut self,
        tier: TierId,
        process: ProcessId,
        text: impl FnOnce() -> String,
    ) {
        if self.ledger.timeline().is_some() {
            let text = format!("{} {}", self.tiers[tier].process_name(process), text());
            self.note(Subject::Pod(self.tier_owner(tier, process)), || text);
        }
    }
}

impl<'a, P: HasSetup> SceneOf<'a, P> {
    /// The settings that a process was started with.
    #[inline]
    pub fn spec(&self, process: ProcessId) -> &'a P::Spec {
        self.plan.setup().spec(self.pods.process(process).spec)
    }

    /// As [`spec`](Self::spec), for a process of another tier.
    #[inline]
    pub fn tier_spec(&self, tier: TierId, process: ProcessId) -> &'a P::TierSpec {
        self.plan.setup().tier_spec(tier, self.tiers[tier].process(process).spec)
    }
}

impl<P> Clone for SceneOf<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for SceneOf<'_, P> {}

/// During a run the top bits of an id hold its tier, so that no tier's ids depend on another's.
pub(crate) const TIER_SHIFT: u32 = 30;

#[inline]
pub(crate) fn owner_id(tier: TierId, name: NameId) -> OwnerId {
    OwnerId(u32::from(tier.0) << TIER_SHIFT | name.0)
}
