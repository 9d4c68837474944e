//! Fires the faults and steps, and ends those that last.

use rollcast_engine::{Span, Stream, Time, stable_hash};
use rollcast_kube::{Command, Fault, Input, Life, NodeId, Phase, PodId};
use rollcast_ledger::TierId;
use rollcast_ledger::timeline::Subject;

use super::simulator::Simulator;
use crate::event::{Event, rank};
use crate::model::Action;
use crate::outcome::NoOp;
use crate::plan::{Effect, Plan, Planned, Target, When};
use crate::workload::Workload;

/// How soon a step that waits looks again, at first.
const GLANCE: Span = Span::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    AwaitsStage,
    Scheduled,
    Spared,
    /// It comes at random, and has not yet.
    Recurs,
    NoTarget,
    NoEffect,
    Done,
}

enum Recovery {
    Kube(TierId, Fault),
    /// Ends the surge of the action with this index.
    Surge(usize),
}

/// A step that waits for its condition.
struct Wait {
    step: usize,
    since: Time,
    /// The steps that have fallen due meanwhile.
    behind: Vec<usize>,
}

pub(super) struct Script {
    statuses: Vec<Status>,
    /// How often each action has fired.
    firings: Vec<u64>,
    awaiting_stage: Vec<usize>,
    recoveries: Vec<Recovery>,
    surges: Vec<(usize, f64)>,
    daily: f64,
    wait: Option<Wait>,
    /// How long steps have waited in all, by which the later ones are late.
    delay: Span,
    /// Recoveries in the queue, and actions that are due before the run must end.
    pending: u32,
    last_event: Time,
    draws: Stream,
}

impl Script {
    pub(super) fn new<W: Workload>(simulator: &mut Simulator<'_, W>) -> Self {
        let plan = simulator.plan();
        let mut script = Self {
            statuses: vec![Status::AwaitsStage; plan.actions.len()],
            firings: vec![0; plan.actions.len()],
            awaiting_stage: Vec::new(),
            recoveries: Vec::new(),
            surges: Vec::new(),
            daily: plan.traffic.factor_at(Time::ZERO),
            wait: None,
            delay: Span::ZERO,
            pending: 0,
            last_event: Time::ZERO,
            draws: simulator.draws().stream("faults"),
        };
        for (index, action) in plan.actions.iter().enumerate() {
            match action.when {
                _ if !script.draws.at(key(action), 0).chance(action.probability) => {
                    script.statuses[index] = Status::Spared;
                }
                When::At(span) => script.schedule(index, Time::ZERO + span, simulator),
                When::Stage { .. } => script.awaiting_stage.push(index),
                When::Every(mean) => {
                    script.statuses[index] = Status::Recurs;
                    script.recur(index, mean, simulator);
                }
            }
        }
        script
    }

    /// When the last action fired or ended, unless one is still to come.
    pub(super) fn finished_at(&self) -> Option<Time> {
        (self.pending == 0).then_some(self.last_event)
    }

    pub(super) fn has_steps_left<W: Workload>(&self, plan: &Plan<W>) -> bool {
        let mut actions = plan.actions.iter().zip(&self.statuses).rev();
        actions.any(|(action, status)| {
            action.is_step && matches!(status, Status::AwaitsStage | Status::Scheduled)
        })
    }

    /// Whether the time at which a phase hands over is known, and still to come.
    pub(super) fn will_end_phase<W: Workload>(&self, phase: usize, plan: &Plan<W>) -> bool {
        let mut actions = plan.actions.iter().zip(&self.statuses);
        actions.any(|(action, &status)| {
            matches!(action.effect, Effect::EndPhase(ended) if ended == phase)
                && status == Status::Scheduled
        })
    }

    #[inline]
    pub(super) fn notice_stages<W: Workload>(&mut self, simulator: &mut Simulator<'_, W>) {
        while let Some((place, reached)) = simulator.take_reached() {
            for index in std::mem::take(&mut self.awaiting_stage) {
                match simulator.plan().actions[index].when {
                    When::Stage { pod, stage: awaited, after }
                        if awaited == reached && pod.is_none_or(|pod| pod == place) =>
                    {
                        self.schedule(index, simulator.now() + after, simulator);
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
        phase: &crate::Phase,
        simulator: &mut Simulator<'_, W>,
    ) -> Option<usize> {
        let (now, action) = (simulator.now(), &simulator.plan().actions[index]);
        if action.is_step && self.must_wait(index, simulator) {
            return None;
        }
        self.firings[index] += 1;
        match action.when {
            When::Every(mean) => self.recur(index, mean, simulator),
            _ => (self.pending, self.last_event) = (self.pending - 1, now),
        }
        let (tier, revision) = (action.tier, phase.rolls[action.tier].revision);
        self.statuses[index] = Status::Done;
        let fault =
            |fault, simulator: &mut Simulator<'_, W>| simulator.kube(tier, Input::Fault(fault));
        if action.target.is_none() {
            simulator.ledger().note(now, Subject::Rollout, || format!("{} fires", action.label));
        }
        match (&action.effect, &action.target) {
            (&Effect::EndPhase(phase), _) => return Some(phase),
            (Effect::Wait(_), _) => {}
            (&Effect::Start(slot, spec), _) => fault(Fault::Start(slot, revision, spec), simulator),
            (&Effect::SlowStart(delay), _) => {
                fault(Fault::SlowStart(delay), simulator);
                self.undo_later(
                    action,
                    Recovery::Kube(tier, Fault::SlowStart(Span::ZERO)),
                    simulator,
                );
            }
            (&Effect::CrashLoop(after), _) => {
                fault(Fault::CrashLoop(Some(after)), simulator);
                self.undo_later(action, Recovery::Kube(tier, Fault::CrashLoop(None)), simulator);
            }
            (&Effect::Surge(factor), _) => {
                self.surges.push((index, factor));
                self.set_traffic(simulator);
                self.undo_later(action, Recovery::Surge(index), simulator);
            }
            (Effect::Workload(own), None) => {
                if !simulator.with(|workload, cx| workload.act(own, None, cx)) {
                    self.statuses[index] = Status::NoEffect;
                }
            }
            (_, target) => {
                let pods = target.iter().flat_map(|target| self.aim(target, index, simulator));
                let pods: Vec<_> = pods.collect();
                let hits = pods.iter().filter(|&&pod| self.strike(action, pod, simulator)).count();
                if hits == 0 {
                    self.statuses[index] =
                        if pods.is_empty() { Status::NoTarget } else { Status::NoEffect };
                }
            }
        }
        None
    }

    /// Whether a step cannot be taken yet. If so, it will be due again.
    fn must_wait<W: Workload>(&mut self, index: usize, simulator: &mut Simulator<'_, W>) -> bool {
        let (now, step) = (simulator.now(), &simulator.plan().actions[index]);
        if let Some(wait) = self.wait.as_mut().filter(|wait| wait.step != index) {
            wait.behind.push(index);
            return true;
        }
        let mut due =
            if let When::At(span) = step.when { Time::ZERO + span + self.delay } else { now };
        if let Effect::Wait(condition) = &step.effect
            && due <= now
        {
            if !simulator.with(|workload, cx| workload.act(condition, None, cx)) {
                let wait =
                    self.wait.get_or_insert(Wait { step: index, since: now, behind: Vec::new() });
                due = now + GLANCE.max((now - wait.since) / 50);
            } else if let Some(Wait { since, behind, .. }) = self.wait.take() {
                self.delay += now - since;
                behind
                    .into_iter()
                    .for_each(|later| simulator.push(now, rank::STEP, Event::Action(later as u32)));
            }
        }
        if due > now {
            simulator.push(due, rank::STEP, Event::Action(index as u32));
        }
        due > now
    }

    pub(super) fn recover<W: Workload>(&mut self, index: usize, simulator: &mut Simulator<'_, W>) {
        (self.pending, self.last_event) = (self.pending - 1, simulator.now());
        match self.recoveries[index] {
            Recovery::Kube(tier, fault) => simulator.kube(tier, Input::Fault(fault)),
            Recovery::Surge(ended) => {
                self.surges.retain(|&(action, _)| action != ended);
                self.set_traffic(simulator);
            }
        }
    }

    pub(super) fn follow_daily_curve<W: Workload>(&mut self, simulator: &mut Simulator<'_, W>) {
        self.daily = simulator.plan().traffic.factor_at(simulator.now());
        self.set_traffic(simulator);
    }

    pub(super) fn no_ops<W: Workload>(&self, plan: &Plan<W>) -> Vec<NoOp> {
        let no_op = |(action, &status): (&Planned<Action<W>>, &Status)| {
            let why = match status {
                Status::Done => return None,
                Status::AwaitsStage => "never fired: no pod reached its stage",
                Status::Scheduled => "never fired: the run ended first",
                Status::Spared => "never fired: its probability is too low",
                Status::Recurs => "never fired: it is too rare for so few runs",
                Status::NoTarget => "did nothing: its target was absent at that moment",
                Status::NoEffect => "did nothing: there was nothing to act on at that moment",
            };
            Some(NoOp {
                message: format!("{} {why}", action.label),
                by_chance: matches!(status, Status::Spared | Status::Recurs),
            })
        };
        plan.actions.iter().zip(&self.statuses).filter_map(no_op).collect()
    }

    fn schedule<W: Workload>(&mut self, index: usize, at: Time, simulator: &mut Simulator<'_, W>) {
        let rank = if simulator.plan().actions[index].is_step { rank::STEP } else { rank::FAULT };
        simulator.push(at, rank, Event::Action(index as u32));
        self.statuses[index] = Status::Scheduled;
        self.pending += u32::from(at <= Time::ZERO + simulator.plan().horizon);
    }

    /// Schedules the next arrival of a Poisson process. The run does not wait for it.
    fn recur<W: Workload>(&self, index: usize, mean: Span, simulator: &mut Simulator<'_, W>) {
        let draw =
            self.draws.at(key(&simulator.plan().actions[index]), u64::MAX - self.firings[index]);
        let gap = Span::from_secs_f64(mean.as_secs_f64() * draw.exponential()).min(Span::LONGEST);
        simulator.push(simulator.now() + gap, rank::FAULT, Event::Action(index as u32));
    }

    fn undo_later<W: Workload>(
        &mut self,
        action: &Planned<Action<W>>,
        how: Recovery,
        simulator: &mut Simulator<'_, W>,
    ) {
        if let Some(lasting) = action.lasting {
            let event = Event::Recover(self.recoveries.len() as u32);
            simulator.push(simulator.now() + lasting, rank::FAULT, event);
            self.recoveries.push(how);
            self.pending += 1;
        }
    }

    fn set_traffic<W: Workload>(&self, simulator: &mut Simulator<'_, W>) {
        let surge: f64 = self.surges.iter().map(|(_, factor)| factor).product();
        simulator.set_traffic(self.daily * surge.min(1e6));
    }

    fn aim<W: Workload>(
        &self,
        target: &Target,
        index: usize,
        simulator: &Simulator<'_, W>,
    ) -> Vec<(TierId, PodId)> {
        let action = &simulator.plan().actions[index];
        let (tier, pods) = (action.tier, simulator.pods(action.tier));
        let leader = simulator.leader(tier).map(|process| pods.process(process).pod);
        let running = pods.live().filter(|(_, pod)| pod.phase == Phase::Running);
        // By rank, not by position, so that variants with other pods up still hit the same slot.
        let draw = self.draws.at(key(action), self.firings[index]);
        let any_but = |spared| {
            let candidates =
                running.clone().filter(|&(id, pod)| Some(id) != spared && !pod.terminating);
            candidates.min_by_key(|(_, pod)| draw.fork(pod.slot.0.into())).map(|(id, _)| id)
        };
        let named: Vec<PodId> = match target {
            Target::Node(node) => return pods_on(&[*node], simulator),
            Target::All => pods.live().map(|(id, _)| id).collect(),
            Target::Pod(name) => Vec::from_iter(pods.pod_named(name)),
            Target::Leader => {
                Vec::from_iter(leader.filter(|&pod| pods.pod(pod).phase == Phase::Running))
            }
            Target::Follower => Vec::from_iter(any_but(leader)),
            Target::Random => Vec::from_iter(any_but(None)),
        };
        let nodes =
            named.iter().map(|&pod| simulator.placement().node_of(tier, pods.pod(pod).slot));
        match nodes.collect::<Option<Vec<_>>>() {
            Some(nodes) if matches!(action.effect, Effect::LoseNode) => pods_on(&nodes, simulator),
            _ => named.into_iter().map(|pod| (tier, pod)).collect(),
        }
    }

    /// Returns whether it had any effect.
    fn strike<W: Workload>(
        &mut self,
        action: &Planned<Action<W>>,
        (tier, id): (TierId, PodId),
        simulator: &mut Simulator<'_, W>,
    ) -> bool {
        let (now, pod) = (simulator.now(), simulator.pods(tier).pod(id).clone());
        if simulator.ledger().timeline().is_some() {
            let text = format!("{} hits {}", action.label, simulator.pods(tier).pod_name(id));
            simulator.ledger().note(now, Subject::Rollout, || text);
        }
        let life = pod.process.map(|process| (process, simulator.pods(tier).process(process).life));
        match (&action.effect, life) {
            (Effect::Kill, _) => simulator.kube(tier, Input::Fault(Fault::Kill(id))),
            (Effect::Stop, _) if !pod.terminating => {
                simulator.kube(tier, Input::Command(Command::Delete(id)))
            }
            (_, None | Some((_, Life::Dead))) => return false,
            (Effect::Crash, _) => simulator.kube(tier, Input::Fault(Fault::Crash(id))),
            (Effect::LoseNode, _) => {
                simulator.kube(tier, Input::Fault(Fault::LoseNode(id)));
                self.undo_later(action, Recovery::Kube(tier, Fault::RestoreNode(id)), simulator);
            }
            (Effect::SwallowSigterm, Some((process, _))) => simulator.deafen(tier, process),
            (Effect::Pause, Some((process, Life::Running))) => {
                simulator.kube(tier, Input::Fault(Fault::Freeze(process)));
                self.undo_later(action, Recovery::Kube(tier, Fault::Thaw(process)), simulator);
            }
            (Effect::Workload(own), Some((process, Life::Running))) => {
                return simulator.with(|workload, cx| workload.act(own, Some(process), cx));
            }
            _ => return false,
        }
        true
    }
}

fn pods_on<W: Workload>(nodes: &[NodeId], simulator: &Simulator<'_, W>) -> Vec<(TierId, PodId)> {
    let tiers = simulator.scene().tiers.iter();
    let all = tiers.flat_map(|(tier, pods)| pods.live().map(move |(id, pod)| (tier, id, pod.slot)));
    let is_hit = |tier, slot| {
        simulator.placement().node_of(tier, slot).is_some_and(|node| nodes.contains(&node))
    };
    all.filter(|&(tier, _, slot)| is_hit(tier, slot)).map(|(tier, id, _)| (tier, id)).collect()
}

fn key<Own>(action: &Planned<Own>) -> u64 {
    stable_hash(action.label.as_bytes())
}
