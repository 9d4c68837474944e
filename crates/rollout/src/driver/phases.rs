//! Takes the rollout through its phases, and carries out their strategies' commands.

use rollcast_engine::{Span, Stream, Time};
use rollcast_kube::{Input, Update};
use rollcast_ledger::TierId;
use rollcast_ledger::timeline::Subject;

use super::script::Script;
use super::simulator::Simulator;
use crate::commands::{AdminCommand, Commands, Issued, Progress, Reason};
use crate::event::{Event, rank};
use crate::model::tier_kind;
use crate::plan::Phase;
use crate::procedure::Procedure;
use crate::strategy::{ByHand, Controller, Drain, PodStrategy, PodsOnly, Strategy, View};
use crate::tiers::ByTier;
use crate::workload::Workload;

pub(super) struct Phases<'a, W: Workload> {
    phases: &'a [Phase],
    index: usize,
    state: State<'a, W>,
    /// A library user's strategy, which stands in for the whole rollout.
    custom: Option<Box<dyn Strategy<W> + 'a>>,
    /// The earliest step in the queue. Later ones are stale.
    next_step: Time,
    reason: (TierId, Reason),
    draws: Stream,
}

enum State<'a, W: Workload> {
    Begins(Time),
    Runs {
        began: Time,
        work: Work<'a, W>,
    },
    /// The phase is done, but hands over at a set time.
    Idles,
    Completed(Time),
}

enum Work<'a, W: Workload> {
    /// The strategies that are not yet done. They run side by side.
    Rolls(Vec<(TierId, Box<dyn Strategy<W> + 'a>)>),
    Drain(Drain),
}

impl<'a, W: Workload> Phases<'a, W> {
    pub(super) fn new<'p: 'a, 's: 'a>(
        simulator: &mut Simulator<'p, W>,
        custom: Option<&'s mut dyn PodStrategy>,
    ) -> Self {
        let all = simulator.plan().phases();
        let mut phases = Self {
            phases: if custom.is_some() { &all[..1] } else { all },
            index: 0,
            state: State::Idles,
            custom: custom.map(|custom| Box::new(PodsOnly(custom)) as Box<dyn Strategy<W>>),
            next_step: Time::NEVER,
            reason: (TierId::MAIN, Reason::new("its start")),
            draws: simulator.draws().stream("strategy"),
        };
        phases.enter(0, simulator);
        phases
    }

    pub(super) fn completed(&self) -> Option<Time> {
        match self.state {
            State::Completed(at) => Some(at),
            _ => None,
        }
    }

    pub(super) fn current(&self) -> &'a Phase {
        &self.phases[self.index.min(self.phases.len() - 1)]
    }

    pub(super) fn waiting_for(&self, simulator: &Simulator<'_, W>) -> Option<String> {
        let (tier, reason) = self.reason;
        self.completed().is_none().then(|| reason.describe(simulator.pods(tier)))
    }

    pub(super) fn wake(&mut self, at: Time, simulator: &mut Simulator<'_, W>) {
        if at < self.next_step {
            self.next_step = at;
            let begins = matches!(self.state, State::Begins(_));
            simulator.push(at, if begins { rank::PHASE } else { rank::STRATEGY }, Event::Strategy);
        }
    }

    /// Hands over from phase `ended`, unless the rollout is past it.
    pub(super) fn end(&mut self, ended: usize, simulator: &mut Simulator<'_, W>) {
        if self.index <= ended {
            self.enter(ended + 1, simulator);
        }
    }

    pub(super) fn step(&mut self, script: &Script, simulator: &mut Simulator<'_, W>) {
        let now = simulator.now();
        if now != self.next_step {
            return;
        }
        self.next_step = Time::NEVER;
        match self.state {
            State::Begins(at) if now < at => return self.wake(at, simulator),
            State::Begins(_) => self.begin(simulator),
            _ => {}
        }
        let phase = self.current();
        let State::Runs { began, work } = &mut self.state else { return };
        let views = views(phase, *began, self.draws, simulator);
        let mut commands = views.map(|_, _| Commands::new());
        let mut waiting = work.step(&views, &mut commands, simulator);
        if phase.procedure == Procedure::Scripted && script.has_steps_left(simulator.plan()) {
            waiting.get_or_insert((TierId::MAIN, Reason::new("its last step")));
        }
        for tier in commands.ids() {
            self.wake(commands[tier].wake.max(now + Span::TICK), simulator);
            commands[tier].list.drain(..).for_each(|command| issue(tier, command, simulator));
        }
        match waiting {
            Some(reason) => self.reason = reason,
            None => self.finish_phase(script, simulator),
        }
    }

    fn finish_phase(&mut self, script: &Script, simulator: &mut Simulator<'_, W>) {
        for (tier, roll) in self.current().rolled() {
            simulator.set_replicas(tier, roll.replicas);
        }
        self.reason = (TierId::MAIN, Reason::new("its next phase"));
        if script.will_end_phase(self.index, simulator.plan()) {
            self.state = State::Idles;
        } else if self.phases.get(self.index + 1).is_some_and(|next| next.is_rollback) {
            // Its stage may still come, and then the rollout is open again.
            self.complete(simulator);
        } else {
            self.enter(self.index + 1, simulator);
        }
    }

    fn enter(&mut self, index: usize, simulator: &mut Simulator<'_, W>) {
        let now = simulator.now();
        self.index = index;
        match self.phases.get(index) {
            Some(phase) => self.state = State::Begins(now + phase.after),
            None => self.complete(simulator),
        }
        self.wake(now, simulator);
    }

    fn complete(&mut self, simulator: &mut Simulator<'_, W>) {
        let now = simulator.now();
        simulator.ledger().note(now, Subject::Rollout, || "the rollout is complete".into());
        self.state = State::Completed(now);
    }

    fn begin(&mut self, simulator: &mut Simulator<'_, W>) {
        let (now, phase) = (simulator.now(), self.current());
        if self.phases.len() > 1 {
            let text = || format!("phase {} begins{}", self.index + 1, aims::<W>(phase));
            simulator.ledger().note(now, Subject::Rollout, text);
        }
        for (tier, roll) in phase.rolled() {
            simulator.expect_replicas(tier, roll.replicas);
        }
        simulator.with(|workload, cx| workload.begin_phase(phase.main().spec, cx));
        let work = match (self.custom.take(), &phase.procedure) {
            (Some(custom), _) => Work::Rolls(vec![(TierId::MAIN, custom)]),
            (None, Procedure::NodeDrain(options)) => {
                let views = views(phase, now, self.draws, simulator);
                Work::Drain(Drain::new(options, &views, simulator.placement()))
            }
            (None, _) => Work::Rolls(Vec::from_iter(phase.rolled().filter_map(|(tier, roll)| {
                Some((tier, strategy_for(tier, &roll.procedure)? as _))
            }))),
        };
        self.state = State::Runs { began: now, work };
    }
}

impl<W: Workload> Work<'_, W> {
    /// Lets every strategy look and act. Returns what the first one that is not done waits for.
    fn step(
        &mut self,
        views: &ByTier<View<'_>>,
        commands: &mut ByTier<Commands<W::Command>>,
        simulator: &Simulator<'_, W>,
    ) -> Option<(TierId, Reason)> {
        let mut waiting = None;
        let mut is_waiting = |tier, progress| match progress {
            Progress::Waiting(reason) => {
                waiting.get_or_insert((tier, reason));
                true
            }
            Progress::Done => false,
        };
        match self {
            Self::Drain(drain) => {
                let (tier, progress) = drain.step(views, commands);
                is_waiting(tier, progress);
            }
            Self::Rolls(strategies) => {
                let admin = simulator.workload().admin(simulator.scene());
                strategies.retain_mut(|(tier, strategy)| {
                    is_waiting(*tier, strategy.step(&views[*tier], &admin, &mut commands[*tier]))
                });
            }
        }
        waiting
    }
}

/// A script, a drain or no rollout has none.
fn strategy_for<W: Workload>(tier: TierId, procedure: &Procedure) -> Option<Box<dyn Strategy<W>>> {
    W::strategy(tier, procedure).or_else(|| {
        let strategy: Box<dyn PodStrategy> = match procedure {
            Procedure::RollingUpdate => Box::new(Controller(Update::Rolling)),
            Procedure::Recreate => Box::new(Controller(Update::Recreate)),
            Procedure::OnDelete(options) => Box::new(ByHand::new(options)),
            _ => return None,
        };
        Some(Box::new(PodsOnly(strategy)))
    })
}

fn views<'a, W: Workload>(
    phase: &'a Phase,
    began: Time,
    draws: Stream,
    simulator: &'a Simulator<'_, W>,
) -> ByTier<View<'a>> {
    phase.rolls.map(|tier, roll| {
        let pods = simulator.pods(tier);
        View {
            now: simulator.now(),
            began,
            tier,
            pods,
            tiers: simulator.scene().tiers,
            phase,
            revision: roll.revision,
            replicas: simulator.autoscaled(tier).unwrap_or(roll.replicas),
            partition: roll.partition,
            leader: simulator.leader(tier).map(|leader| pods.process(leader).pod),
            draws,
        }
    })
}

/// What a phase aims at, as the end of a sentence.
fn aims<W: Workload>(phase: &Phase) -> String {
    if phase.rolls.ids().count() == 1 {
        return format!(", aimed at revision {}", phase.main().revision.0);
    }
    let aim = |(tier, roll): (TierId, &crate::Roll)| {
        format!(", with the {} aimed at revision {}", tier_kind::<W>(tier).name, roll.revision.0)
    };
    phase.rolled().map(aim).collect()
}

fn issue<W: Workload>(tier: TierId, command: Issued<W::Command>, simulator: &mut Simulator<'_, W>) {
    if simulator.ledger().timeline().is_some() {
        let at = simulator.now();
        let text = match &command {
            Issued::Kube(command) => command.describe(simulator.pods(tier)),
            Issued::Admin(command) => command.describe(simulator.pods(tier)),
        };
        if let Some(timeline) = simulator.ledger().timeline() {
            timeline.commands.push((at, text));
        }
    }
    match command {
        Issued::Kube(command) => simulator.kube(tier, Input::Command(command)),
        Issued::Admin(command) => simulator.with(|workload, cx| workload.command(command, cx)),
    }
}
