//! The workload in its pods: carries signals one way and reports the other.

use std::collections::VecDeque;

use rollcast_engine::{Draws, Rank, Time};
use rollcast_kube::{self as kube, Cluster, Input, Life, Output, ProcessId, Signal, Slot};
use rollcast_ledger::{Ledger, TierId};

use super::observer::{self, Observer};
use crate::context::{Context, Scene};
use crate::event::{Event, rank};
use crate::model::tier_kind;
use crate::outcome::{Ending, Outcome, Run};
use crate::placement::Placement;
use crate::plan::Plan;
use crate::surroundings::Surroundings;
use crate::tiers::ByTier;
use crate::workload::Workload;

pub(super) struct Simulator<'p, W: Workload> {
    workload: W,
    around: Surroundings<'p, W>,
    observers: ByTier<Observer>,
    placement: Placement,
    /// The main tier's count, if an autoscaler sets it.
    autoscaled: Option<u32>,
    outputs: VecDeque<(TierId, Output)>,
    scratch: Vec<Output>,
    /// What waits for a frozen process to run again.
    held: Vec<(Whom, Held<W::Event>)>,
    /// Processes that will not hear SIGTERM.
    deaf: Vec<Whom>,
    /// Stages reached since the script last looked.
    reached: Vec<((TierId, Slot), kube::Stage)>,
    reconcile_due: ByTier<bool>,
}

type Whom = (TierId, ProcessId);

enum Held<E> {
    Signal(Signal),
    Event(E),
}

impl<'p, W: Workload> Simulator<'p, W> {
    pub(super) fn new(plan: &'p Plan<W>, run: Run) -> Self {
        let mut around = Surroundings::settled(plan, run);
        let mut simulator = Self {
            observers: around.tiers.map(|tier, pods| {
                let last = plan.phases().iter().rfind(|phase| !phase.is_rollback);
                let lasting = last.map_or(0, |phase| phase.rolls[tier].replicas);
                Observer::new(tier, pods, lasting, &mut around.ledger)
            }),
            placement: Placement::new(plan.nodes(), &around.draws),
            autoscaled: plan.autoscaler().map(|_| plan.replicas()[TierId::MAIN]),
            reconcile_due: around.tiers.map(|_, _| false),
            workload: W::settled(&mut around.context()),
            around,
            outputs: VecDeque::new(),
            scratch: Vec::new(),
            held: Vec::new(),
            deaf: Vec::new(),
            reached: Vec::new(),
        };
        simulator.pump();
        simulator
    }

    pub(super) fn now(&self) -> Time {
        self.around.queue.now()
    }

    pub(super) fn plan(&self) -> &'p Plan<W> {
        self.around.plan
    }

    pub(super) fn pods(&self, tier: TierId) -> &Cluster {
        &self.around.tiers[tier]
    }

    pub(super) fn placement(&self) -> &Placement {
        &self.placement
    }

    pub(super) fn leader(&self, tier: TierId) -> Option<ProcessId> {
        if tier == TierId::MAIN { self.workload.leader() } else { self.workload.tier_leader(tier) }
    }

    pub(super) fn autoscaled(&self, tier: TierId) -> Option<u32> {
        self.autoscaled.filter(|_| tier == TierId::MAIN)
    }

    pub(super) fn autoscale(&mut self, replicas: u32) {
        self.autoscaled = Some(replicas);
        self.kube(TierId::MAIN, Input::Command(kube::Command::Scale(kube::SetId(0), replicas)));
    }

    pub(super) fn draws(&self) -> &Draws {
        &self.around.draws
    }

    pub(super) fn workload(&self) -> &W {
        &self.workload
    }

    pub(super) fn ledger(&mut self) -> &mut Ledger {
        &mut self.around.ledger
    }

    pub(super) fn scene(&self) -> Scene<'_, W> {
        let Surroundings { plan, tiers, .. } = &self.around;
        Scene { now: self.now(), plan, pods: &tiers[TierId::MAIN], tiers }
    }

    pub(super) fn last_pod_change(&self) -> Time {
        self.observers
            .iter()
            .map(|(_, observer)| observer.last_change())
            .fold(Time::ZERO, Time::max)
    }

    pub(super) fn take_reached(&mut self) -> Option<((TierId, Slot), kube::Stage)> {
        self.reached.pop()
    }

    pub(super) fn push(&mut self, at: Time, rank: Rank, event: Event<W::Event>) {
        self.around.queue.push(at, rank, event);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Event<W::Event>> {
        self.around.queue.pop().map(|(_, event)| event)
    }

    /// Lets the workload act, then passes on what it reported.
    #[inline]
    pub(super) fn with<T>(&mut self, act: impl FnOnce(&mut W, &mut Context<'_, W>) -> T) -> T {
        let result = act(&mut self.workload, &mut self.around.context());
        if !self.around.reports.is_empty() {
            self.pump();
        }
        result
    }

    #[inline]
    pub(super) fn deliver(&mut self, event: W::Event) {
        self.with(|workload, cx| workload.handle(event, cx));
    }

    #[inline]
    pub(super) fn deliver_in(&mut self, tier: TierId, process: ProcessId, event: W::Event) {
        match self.pods(tier).process(process).life {
            Life::Running | Life::Launching => self.deliver(event),
            Life::Frozen => self.held.push(((tier, process), Held::Event(event))),
            Life::Dead => {}
        }
    }

    pub(super) fn kube(&mut self, tier: TierId, input: Input) {
        self.feed(tier, input);
        // A command about a pod asks for the controllers itself, if it changes anything.
        if let Input::Command(command) = input
            && !matches!(command, kube::Command::Delete(_) | kube::Command::Evict(_))
        {
            self.request_reconcile(tier);
        }
        self.pump();
    }

    pub(super) fn reconcile(&mut self, tier: TierId) {
        self.reconcile_due[tier] = false;
        self.kube(tier, Input::Reconcile);
    }

    pub(super) fn deafen(&mut self, tier: TierId, process: ProcessId) {
        self.deaf.push((tier, process));
    }

    pub(super) fn set_traffic(&mut self, factor: f64) {
        if std::mem::replace(&mut self.around.traffic, factor) != factor {
            self.with(|workload, cx| workload.traffic_changed(cx));
        }
    }

    /// Pods above this count are extra from now on.
    pub(super) fn set_replicas(&mut self, tier: TierId, replicas: u32) {
        self.observers[tier].set_replicas(self.around.queue.now(), replicas);
    }

    /// As `set_replicas`, as a phase begins. The pods that it has yet to shed are not extra.
    pub(super) fn expect_replicas(&mut self, tier: TierId, replicas: u32) {
        self.set_replicas(tier, replicas.max(self.observers[tier].replicas()));
    }

    pub(super) fn finish(mut self, ending: Ending) -> Outcome {
        let now = self.now();
        for tier in self.observers.ids() {
            self.observers[tier].finish(now, &mut self.around.ledger);
        }
        self.around.ledger.close_all(now);
        self.workload.finish(&mut self.around.context());
        let Surroundings { plan, ref tiers, ledger, ref queue, .. } = self.around;
        let (events, most_pending) = (queue.scheduled(), queue.most_pending());
        let (scores, mut timeline) = ledger.finish(now);
        if let Some(timeline) = &mut timeline {
            observer::name_pods(timeline, tiers, |tier| tier_kind::<W>(tier).name);
        }
        let scene = Scene { now, plan, pods: &tiers[TierId::MAIN], tiers };
        let mut findings = self.workload.findings(ending, &scores, scene);
        for (tier, observer) in self.observers.iter() {
            let name = (tier != TierId::MAIN).then(|| tier_kind::<W>(tier).name);
            findings.extend(observer.probe_kills.finding(name, &tiers[tier]));
        }
        Outcome {
            scores,
            waiting_for: None,
            findings,
            no_ops: Vec::new(),
            timeline,
            events,
            most_pending,
        }
    }

    fn feed(&mut self, tier: TierId, input: Input) {
        self.around.tiers[tier].handle(self.around.queue.now(), input, &mut self.scratch);
        self.scratch.iter().for_each(|&output| self.outputs.push_back((tier, output)));
        self.scratch.clear();
    }

    fn request_reconcile(&mut self, tier: TierId) {
        if !std::mem::replace(&mut self.reconcile_due[tier], true) {
            self.push(self.now(), rank::CONTROLLERS, Event::Reconcile(tier));
        }
    }

    /// Reports go first, so that a process that has exited is sent nothing more.
    fn pump(&mut self) {
        loop {
            for at in 0..self.around.reports.len() {
                let (tier, process, report) = self.around.reports[at];
                self.feed(tier, Input::Report(process, report));
            }
            self.around.reports.clear();
            let Some((tier, output)) = self.outputs.pop_front() else { return };
            let Surroundings { queue, tiers, ledger, .. } = &mut self.around;
            self.observers[tier].see(queue.now(), output, &tiers[tier], ledger);
            match output {
                Output::Signal(process, signal) => self.signal(tier, process, signal),
                Output::Remind(at, timer) => {
                    self.push(at, rank::WORLD, Event::Kubelet(tier, timer))
                }
                Output::Changed(_) => self.request_reconcile(tier),
                Output::Reached(pod, stage) => {
                    self.reached.push(((tier, self.pods(tier).pod(pod).slot), stage));
                }
                Output::Restarting(..) | Output::Unhealthy(_) => {}
            }
        }
    }

    fn signal(&mut self, tier: TierId, process: ProcessId, signal: Signal) {
        let whom = (tier, process);
        match (signal, self.pods(tier).process(process).life) {
            (Signal::Term, _) if self.deaf.contains(&whom) => return,
            (Signal::PreStop | Signal::Term, Life::Dead) => return,
            (Signal::PreStop | Signal::Term, Life::Frozen) => {
                return self.held.push((whom, Held::Signal(signal)));
            }
            _ if tier == TierId::MAIN => {
                self.workload.signal(process, signal, &mut self.around.context())
            }
            _ => self.workload.tier_signal(tier, process, signal, &mut self.around.context()),
        }
        if matches!(signal, Signal::Thaw | Signal::Kill(_)) {
            let held: Vec<_> = self.held.extract_if(.., |(owner, _)| *owner == whom).collect();
            for (_, held) in held.into_iter().filter(|_| signal == Signal::Thaw) {
                match held {
                    Held::Signal(signal) => {
                        self.outputs.push_back((tier, Output::Signal(process, signal)))
                    }
                    Held::Event(event) => {
                        self.push(self.now(), rank::WORLD, Event::InProcess(tier, process, event));
                    }
                }
            }
        }
    }
}
