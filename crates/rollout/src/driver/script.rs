//! Fires the faults and steps, and ends those that last.

use rollcast_engine::{Span, Stream, Time, stable_hash};
use rollcast_kube::{Command, Fault, Input, Life, Phase, PodId, RevisionId};
use rollcast_ledger::timeline::Subject;

use super::{Event, Stage, rank};
use crate::plan::{Deed, Planned, Target, When};
use crate::{NoOp, Plan, Workload};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    AwaitsStage,
    Scheduled,
    Spared,
    NoTarget,
    NoEffect,
    Done,
}

enum Recovery {
    Kube(Fault),
    /// Ends the surge of the action with this index.
    Surge(usize),
}

pub(super) struct Script {
    fates: Vec<Fate>,
    awaiting_stage: Vec<usize>,
    recoveries: Vec<Recovery>,
    surges: Vec<(usize, f64)>,
    daily: f64,
    /// Recoveries in the queue, and actions that are due before the run must end.
    pending: u32,
    last_event: Time,
    luck: Stream,
}

impl Script {
    pub(super) fn new<W: Workload>(stage: &mut Stage<'_, W>) -> Self {
        let plan = stage.plan();
        let mut script = Self {
            fates: vec![Fate::AwaitsStage; plan.actions.len()],
            awaiting_stage: Vec::new(),
            recoveries: Vec::new(),
            surges: Vec::new(),
            daily: plan.traffic.factor_at(Time::ZERO),
            pending: 0,
            last_event: Time::ZERO,
            luck: stage.draws().stream("faults"),
        };
        for (index, action) in plan.actions.iter().enumerate() {
            match action.when {
                _ if !script.luck.at(key(action), 0).chance(action.probability) => {
                    script.fates[index] = Fate::Spared;
                }
                When::At(span) => script.schedule(index, Time::ZERO + span, stage),
                When::Stage { .. } => script.awaiting_stage.push(index),
            }
        }
        script
    }

    /// When the last action fired or ended, unless one is still to come.
    pub(super) fn finished_at(&self) -> Option<Time> {
        (self.pending == 0).then_some(self.last_event)
    }

    pub(super) fn has_steps_left<W: Workload>(&self, plan: &Plan<W>) -> bool {
        let mut actions = plan.actions.iter().zip(&self.fates).rev();
        actions.any(|(action, fate)| {
            action.is_step && matches!(fate, Fate::AwaitsStage | Fate::Scheduled)
        })
    }

    /// Whether the time at which a phase hands over is known, and still to come.
    pub(super) fn will_end_phase<W: Workload>(&self, phase: usize, plan: &Plan<W>) -> bool {
        let mut actions = plan.actions.iter().zip(&self.fates);
        actions
            .any(|(action, &fate)| action.deed == Deed::EndPhase(phase) && fate == Fate::Scheduled)
    }

    #[inline]
    pub(super) fn notice_stages<W: Workload>(&mut self, stage: &mut Stage<'_, W>) {
        while let Some((pod_slot, reached)) = stage.take_reached() {
            for index in std::mem::take(&mut self.awaiting_stage) {
                match stage.plan().actions[index].when {
                    When::Stage { slot, stage: awaited, after }
                        if awaited == reached && slot.is_none_or(|slot| slot == pod_slot) =>
                    {
                        self.schedule(index, stage.now() + after, stage);
                    }
                    _ => self.awaiting_stage.push(index),
                }
            }
        }
    }

    /// Carries out an action. Returns the phase that it ends, if that is what it does.
    pub(super) fn fire<W: Workload>(
        &mut self,
        index: usize,
        revision: RevisionId,
        stage: &mut Stage<'_, W>,
    ) -> Option<usize> {
        let (now, action) = (stage.now(), &stage.plan().actions[index]);
        (self.pending, self.last_event) = (self.pending - 1, now);
        self.fates[index] = Fate::Done;
        let fault = |fault, stage: &mut Stage<'_, W>| stage.kube(Input::Fault(fault));
        if action.target.is_none() {
            stage.ledger().note(now, Subject::Rollout, || format!("{} fires", action.label));
        }
        match (&action.deed, &action.target) {
            (&Deed::EndPhase(phase), _) => return Some(phase),
            (&Deed::Start(slot, spec), _) => fault(Fault::Start(slot, revision, spec), stage),
            (&Deed::SlowStart(delay), _) => {
                fault(Fault::SlowStart(delay), stage);
                self.undo_later(action, Recovery::Kube(Fault::SlowStart(Span::ZERO)), stage);
            }
            (&Deed::CrashLoop(after), _) => {
                fault(Fault::CrashLoop(Some(after)), stage);
                self.undo_later(action, Recovery::Kube(Fault::CrashLoop(None)), stage);
            }
            (&Deed::Surge(factor), _) => {
                self.surges.push((index, factor));
                self.set_traffic(stage);
                self.undo_later(action, Recovery::Surge(index), stage);
            }
            (Deed::Workload(own), None) => {
                if !stage.with(|workload, cx| workload.act(own, None, cx)) {
                    self.fates[index] = Fate::NoEffect;
                }
            }
            (_, target) => {
                let pods = target.iter().flat_map(|target| self.aim(target, action, stage));
                let pods: Vec<PodId> = pods.collect();
                let hits = pods.iter().filter(|&&pod| self.strike(action, pod, stage)).count();
                if hits == 0 {
                    self.fates[index] =
                        if pods.is_empty() { Fate::NoTarget } else { Fate::NoEffect };
                }
            }
        }
        None
    }

    pub(super) fn recover<W: Workload>(&mut self, index: usize, stage: &mut Stage<'_, W>) {
        (self.pending, self.last_event) = (self.pending - 1, stage.now());
        match self.recoveries[index] {
            Recovery::Kube(fault) => stage.kube(Input::Fault(fault)),
            Recovery::Surge(ended) => {
                self.surges.retain(|&(action, _)| action != ended);
                self.set_traffic(stage);
            }
        }
    }

    pub(super) fn follow_daily_curve<W: Workload>(&mut self, stage: &mut Stage<'_, W>) {
        self.daily = stage.plan().traffic.factor_at(stage.now());
        self.set_traffic(stage);
    }

    pub(super) fn no_ops<W: Workload>(&self, plan: &Plan<W>) -> Vec<NoOp> {
        let no_op = |(action, &fate): (&Planned, &Fate)| {
            let why = match fate {
                Fate::Done => return None,
                Fate::AwaitsStage => "never fired: no pod reached its stage",
                Fate::Scheduled => "never fired: the run ended first",
                Fate::Spared => "never fired: its probability is too low",
                Fate::NoTarget => "did nothing: its target was absent at that moment",
                Fate::NoEffect => "did nothing: there was nothing to act on at that moment",
            };
            Some(NoOp {
                message: format!("{} {why}", action.label),
                by_chance: fate == Fate::Spared,
            })
        };
        plan.actions.iter().zip(&self.fates).filter_map(no_op).collect()
    }

    fn schedule<W: Workload>(&mut self, index: usize, at: Time, stage: &mut Stage<'_, W>) {
        let rank = if stage.plan().actions[index].is_step { rank::STEP } else { rank::FAULT };
        stage.push(at, rank, Event::Action(index as u32));
        self.fates[index] = Fate::Scheduled;
        self.pending += u32::from(at <= Time::ZERO + stage.plan().horizon);
    }

    fn undo_later<W: Workload>(
        &mut self,
        action: &Planned,
        how: Recovery,
        stage: &mut Stage<'_, W>,
    ) {
        if let Some(lasting) = action.lasting {
            let event = Event::Recover(self.recoveries.len() as u32);
            stage.push(stage.now() + lasting, rank::FAULT, event);
            self.recoveries.push(how);
            self.pending += 1;
        }
    }

    fn set_traffic<W: Workload>(&self, stage: &mut Stage<'_, W>) {
        let surge: f64 = self.surges.iter().map(|(_, factor)| factor).product();
        stage.set_traffic(self.daily * surge.min(1e6));
    }

    fn aim<W: Workload>(
        &self,
        target: &Target,
        action: &Planned,
        stage: &Stage<'_, W>,
    ) -> Vec<PodId> {
        let pods = stage.pods();
        let leader = stage.workload().leader().map(|process| pods.process(process).pod);
        let running = pods.live().filter(|(_, pod)| pod.phase == Phase::Running);
        // By rank, not by position, so that variants with other pods up still hit the same slot.
        let draw = self.luck.at(key(action), 1);
        let any_but = |spared| {
            let candidates =
                running.clone().filter(|&(id, pod)| Some(id) != spared && !pod.terminating);
            candidates.min_by_key(|(_, pod)| draw.fork(pod.slot.0.into())).map(|(id, _)| id)
        };
        match target {
            Target::All => return pods.live().map(|(id, _)| id).collect(),
            Target::Pod(name) => pods.pod_named(name),
            Target::Leader => leader.filter(|&pod| pods.pod(pod).phase == Phase::Running),
            Target::Follower => any_but(leader),
            Target::Random => any_but(None),
        }
        .into_iter()
        .collect()
    }

    /// Returns whether it had any effect.
    fn strike<W: Workload>(
        &mut self,
        action: &Planned,
        id: PodId,
        stage: &mut Stage<'_, W>,
    ) -> bool {
        let (now, pod) = (stage.now(), stage.pods().pod(id).clone());
        if stage.ledger().timeline().is_some() {
            let text = format!("{} hits {}", action.label, stage.pods().pod_name(id));
            stage.ledger().note(now, Subject::Rollout, || text);
        }
        let life = pod.process.map(|process| (process, stage.pods().process(process).life));
        match (&action.deed, life) {
            (Deed::Kill, _) => stage.kube(Input::Fault(Fault::Kill(id))),
            (Deed::Stop, _) if !pod.terminating => stage.kube(Input::Command(Command::Delete(id))),
            (_, None | Some((_, Life::Dead))) => return false,
            (Deed::Crash, _) => stage.kube(Input::Fault(Fault::Crash(id))),
            (Deed::LoseNode, _) => {
                stage.kube(Input::Fault(Fault::LoseNode(id)));
                self.undo_later(action, Recovery::Kube(Fault::RestoreNode(id)), stage);
            }
            (Deed::SwallowSigterm, Some((process, _))) => stage.deafen(process),
            (Deed::Pause, Some((process, Life::Running))) => {
                stage.kube(Input::Fault(Fault::Freeze(process)));
                self.undo_later(action, Recovery::Kube(Fault::Thaw(process)), stage);
            }
            (Deed::Workload(own), Some((process, Life::Running))) => {
                return stage.with(|workload, cx| workload.act(own, Some(process), cx));
            }
            _ => return false,
        }
        true
    }
}

fn key(action: &Planned) -> u64 {
    stable_hash(action.label.as_bytes())
}
