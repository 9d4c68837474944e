//! Takes the rollout through its phases, and carries out their strategies' commands.

use rollcast_engine::{Stream, Time};
use rollcast_kube::{Input, RevisionId};
use rollcast_ledger::timeline::{CommandLine, Subject};

use super::{Event, Script, Stage, rank};
use crate::strategy::{self, Issued, PodsOnly};
use crate::{
    AdminCommand, Commands, Phase, PodStrategy, Progress, Reason, Strategy, View, Workload,
};

pub(super) struct Phases<'a, W: Workload> {
    phases: &'a [Phase],
    index: usize,
    state: State<'a, W>,
    /// A library user's strategy, which stands in for the whole rollout.
    custom: Option<Box<dyn Strategy<W> + 'a>>,
    /// The earliest step in the queue. Later ones are stale.
    next_step: Time,
    reason: Reason,
    luck: Stream,
}

enum State<'a, W: Workload> {
    Begins(Time),
    Runs {
        began: Time,
        strategy: Option<Box<dyn Strategy<W> + 'a>>,
    },
    /// The phase is done, but hands over at a set time.
    Idles,
    Completed(Time),
}

impl<'a, W: Workload> Phases<'a, W> {
    pub(super) fn new<'p: 'a, 's: 'a>(
        stage: &mut Stage<'p, W>,
        custom: Option<&'s mut dyn PodStrategy>,
    ) -> Self {
        let all = stage.plan().phases();
        let mut phases = Self {
            phases: if custom.is_some() { &all[..1] } else { all },
            index: 0,
            state: State::Idles,
            custom: custom.map(|custom| Box::new(PodsOnly(custom)) as Box<dyn Strategy<W>>),
            next_step: Time::NEVER,
            reason: Reason::new("its start"),
            luck: stage.draws().stream("strategy"),
        };
        phases.enter(0, stage);
        phases
    }

    pub(super) fn completed(&self) -> Option<Time> {
        match self.state {
            State::Completed(at) => Some(at),
            _ => None,
        }
    }

    pub(super) fn revision(&self) -> RevisionId {
        self.phases[self.index.min(self.phases.len() - 1)].revision
    }

    pub(super) fn waiting_for(&self, stage: &Stage<'_, W>) -> Option<String> {
        self.completed().is_none().then(|| self.reason.describe(stage.pods()))
    }

    pub(super) fn wake(&mut self, at: Time, stage: &mut Stage<'_, W>) {
        if at < self.next_step {
            self.next_step = at;
            let begins = matches!(self.state, State::Begins(_));
            stage.push(at, if begins { rank::PHASE } else { rank::STRATEGY }, Event::Strategy);
        }
    }

    /// Hands over from phase `ended`, unless the rollout is past it.
    pub(super) fn end(&mut self, ended: usize, stage: &mut Stage<'_, W>) {
        if self.index <= ended {
            self.enter(ended + 1, stage);
        }
    }

    pub(super) fn step(&mut self, script: &Script, stage: &mut Stage<'_, W>) {
        let now = stage.now();
        if now != self.next_step {
            return;
        }
        self.next_step = Time::NEVER;
        match self.state {
            State::Begins(at) if now < at => return self.wake(at, stage),
            State::Begins(_) => self.begin(stage),
            _ => {}
        }
        let State::Runs { began, strategy } = &mut self.state else { return };
        let phase = &self.phases[self.index];
        let mut commands = Commands::new();
        let progress = match strategy {
            Some(strategy) => {
                let pods = stage.pods();
                let view = View {
                    now,
                    began: *began,
                    pods,
                    revision: phase.revision,
                    replicas: phase.replicas,
                    partition: phase.partition,
                    leader: stage.workload().leader().map(|leader| pods.process(leader).pod),
                    luck: self.luck,
                };
                strategy.step(&view, &stage.workload().admin(stage.scene()), &mut commands)
            }
            None if script.has_steps_left(stage.plan()) => {
                Progress::Waiting(Reason::new("its last step"))
            }
            None => Progress::Done,
        };
        self.wake(commands.wake.max(now + rollcast_engine::Span::TICK), stage);
        commands.list.into_iter().for_each(|command| issue(command, stage));
        match progress {
            Progress::Waiting(reason) => {
                if std::mem::replace(&mut self.reason, reason) != reason {
                    record_wait(reason, stage);
                }
            }
            Progress::Done => {
                stage.set_replicas(phase.replicas);
                self.reason = Reason::new("its next phase");
                if script.will_end_phase(self.index, stage.plan()) {
                    self.state = State::Idles;
                } else if self.phases.get(self.index + 1).is_some_and(|next| next.is_rollback) {
                    // Its stage may still come, and then the rollout is open again.
                    self.complete(stage);
                } else {
                    self.enter(self.index + 1, stage);
                }
            }
        }
    }

    fn enter(&mut self, index: usize, stage: &mut Stage<'_, W>) {
        let now = stage.now();
        self.index = index;
        match self.phases.get(index) {
            Some(phase) => self.state = State::Begins(now + phase.after),
            None => self.complete(stage),
        }
        self.wake(now, stage);
    }

    fn complete(&mut self, stage: &mut Stage<'_, W>) {
        let now = stage.now();
        stage.ledger().note(now, Subject::Rollout, || "the rollout is complete".into());
        self.state = State::Completed(now);
    }

    fn begin(&mut self, stage: &mut Stage<'_, W>) {
        let (now, phase) = (stage.now(), &self.phases[self.index]);
        if self.phases.len() > 1 {
            let text = || {
                format!("phase {} begins, aimed at revision {}", self.index + 1, phase.revision.0)
            };
            stage.ledger().note(now, Subject::Rollout, text);
        }
        // While a set shrinks, the pods that it has yet to shed are not extra.
        let earlier = self.phases[..self.index].last().map(|phase| phase.replicas);
        stage.set_replicas(
            phase.replicas.max(earlier.unwrap_or(W::replicas(stage.plan().running()))),
        );
        stage.with(|workload, cx| workload.begin_phase(phase.spec, cx));
        let strategy = self
            .custom
            .take()
            .or_else(|| strategy::for_procedure(&phase.procedure).map(|own| own as _));
        self.state = State::Runs { began: now, strategy };
    }
}

fn record_wait<W: Workload>(reason: Reason, stage: &mut Stage<'_, W>) {
    if stage.ledger().timeline().is_some() {
        let wait = (stage.now(), reason.describe(stage.pods()));
        if let Some(timeline) = stage.ledger().timeline() {
            timeline.waits.push(wait);
        }
    }
}

fn issue<W: Workload>(command: Issued<W::Command>, stage: &mut Stage<'_, W>) {
    if stage.ledger().timeline().is_some() {
        let at = stage.now();
        let lines = match &command {
            Issued::Kube(command) => strategy::kubectl(*command, stage.pods()),
            Issued::Admin(command) => vec![command.words(stage.pods())],
        };
        if let Some(timeline) = stage.ledger().timeline() {
            timeline.commands.extend(lines.into_iter().map(|words| CommandLine { at, words }));
        }
    }
    match command {
        Issued::Kube(command) => stage.kube(Input::Command(command)),
        Issued::Admin(command) => stage.with(|workload, cx| workload.command(command, cx)),
    }
}
