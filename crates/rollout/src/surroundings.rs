//! Everything of a run but the model.

use rollcast_engine::{Draws, Queue, Time};
use rollcast_kube::{Cluster, ProcessId, Report};
use rollcast_ledger::{Ledger, TierId};

use crate::context::Context;
use crate::event::Event;
use crate::model::Model;
use crate::outcome::Run;
use crate::plan::Plan;
use crate::tiers::ByTier;

/// What a [`Context`] borrows. A test can lend it to one component of a model, with no driver.
pub struct Surroundings<'p, M: Model> {
    pub(crate) plan: &'p Plan<M>,
    pub(crate) tiers: ByTier<Cluster>,
    pub(crate) ledger: Ledger,
    pub(crate) draws: Draws,
    pub(crate) traffic: f64,
    every_tick: bool,
    pub(crate) queue: Queue<Event<M::Event>>,
    pub(crate) reports: Vec<(TierId, ProcessId, Report)>,
}

impl<'p, M: Model> Surroundings<'p, M> {
    /// As a run begins: every pod is Ready, and the books and the queue are empty.
    pub fn settled(plan: &'p Plan<M>, run: Run) -> Self {
        let draws = Draws::new(run.seed, run.index);
        Self {
            plan,
            tiers: plan.catalogs().map(|tier, catalog| {
                Cluster::settled(catalog.clone(), plan.replicas()[tier], &draws)
            }),
            ledger: Ledger::new(plan.outage_gap, run.timeline),
            draws,
            traffic: plan.traffic.factor_at(Time::ZERO),
            every_tick: run.every_tick,
            queue: Queue::default(),
            reports: Vec::new(),
        }
    }

    /// Lends it for one event.
    #[inline]
    pub fn context(&mut self) -> Context<'_, M> {
        Context {
            now: self.queue.now(),
            plan: self.plan,
            pods: &self.tiers[TierId::MAIN],
            tiers: &self.tiers,
            ledger: &mut self.ledger,
            draws: &self.draws,
            traffic: self.traffic,
            every_tick: self.every_tick,
            queue: &mut self.queue,
            reports: &mut self.reports,
        }
    }

    /// Moves the clock to the next event that the model scheduled, and takes it.
    pub fn next_event(&mut self) -> Option<M::Event> {
        std::iter::from_fn(|| self.queue.pop()).find_map(|(_, event)| match event {
            Event::Workload(event) | Event::InProcess(_, _, event) => Some(event),
            _ => None,
        })
    }
}
