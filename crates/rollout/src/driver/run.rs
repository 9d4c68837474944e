//! The event loop of one run. It routes; the decisions are its parts'.

use rollcast_engine::{Span, Time};
use rollcast_kube::{Input, RevisionId};
use rollcast_ledger::{Metric, TierId};

use super::ending::{Settling, Watch};
use super::phases::Phases;
use super::scaling::Scaling;
use super::script::Script;
use super::simulator::Simulator;
use crate::event::{Event, rank};
use crate::outcome::{Ending, NoOp, Outcome, Run};
use crate::plan::Plan;
use crate::strategy::PodStrategy;
use crate::workload::Workload;

pub(super) fn run<W: Workload>(
    plan: &Plan<W>,
    run: Run,
    custom: Option<&mut dyn PodStrategy>,
) -> Outcome {
    let mut simulator = Simulator::new(plan, run);
    let mut script = Script::new(&mut simulator);
    let mut phases = Phases::new(&mut simulator, custom);
    let mut scaling = Scaling::new(&mut simulator);
    let mut watch = Watch::default();
    simulator.push(Time::ZERO + plan.horizon, rank::ENDING, Event::Horizon);
    if let Some(step) = plan.traffic.step() {
        simulator.push(Time::ZERO + step, rank::WORLD, Event::Traffic);
    }

    let (mut settled_since, mut is_cut_short) = (None, false);
    while let Some(event) = simulator.pop() {
        match event {
            Event::Workload(event) => simulator.deliver(event),
            Event::InProcess(tier, process, event) => simulator.deliver_in(tier, process, event),
            Event::Kubelet(tier, timer) => simulator.kube(tier, Input::Timer(timer)),
            Event::Autoscaler => scaling.sync(&mut simulator),
            Event::Reconcile(tier) => {
                simulator.reconcile(tier);
                phases.wake(simulator.now(), &mut simulator);
            }
            Event::Strategy => {
                phases.step(&script, &mut simulator);
                watch.begin(phases.completed(), &mut simulator);
            }
            Event::Action(index) => {
                if let Some(ended) = script.fire(index as usize, phases.current(), &mut simulator) {
                    phases.end(ended, &mut simulator);
                }
                // Nobody tells an operator of a fault. They see it in the pods, or at their next look.
                if plan.actions[index as usize].is_step {
                    phases.wake(simulator.now(), &mut simulator);
                }
            }
            Event::Recover(index) => script.recover(index as usize, &mut simulator),
            Event::Traffic => {
                script.follow_daily_curve(&mut simulator);
                let next = simulator.now() + plan.traffic.step().unwrap_or(Span::LONGEST);
                simulator.push(next, rank::WORLD, Event::Traffic);
            }
            Event::Watch => match watch.look(&script, &mut simulator) {
                Settling::Open => {}
                Settling::Settled(since) => {
                    settled_since = Some(since);
                    break;
                }
                Settling::Restless => break,
            },
            Event::Horizon => {
                settled_since = watch.last_look(&script, &mut simulator);
                is_cut_short = phases.completed().is_some();
                break;
            }
        }
        script.notice_stages(&mut simulator);
    }

    let ending = Ending {
        completed: phases.completed(),
        settled: settled_since.is_some(),
        scale_ups: scaling.ups,
        scale_downs: scaling.downs,
    };
    let waiting_for = phases.waiting_for(&simulator);
    let end = simulator.now();
    let completed = ending.completed.unwrap_or(end);
    for (metric, value) in [
        (Metric::Completed, f64::from(ending.completed.is_some())),
        (Metric::Settled, f64::from(ending.settled)),
        (Metric::FallsBehind, f64::from(!ending.settled && watch.falls_behind())),
        (Metric::OldPods, old_pods(&simulator) as f64),
        (Metric::RolloutSeconds, completed.as_secs_f64()),
        (Metric::SettleSeconds, (settled_since.unwrap_or(end) - completed).as_secs_f64()),
    ] {
        simulator.ledger().add(metric, value);
    }
    let mut no_ops = script.no_ops(plan);
    no_ops.extend(is_cut_short.then(|| NoOp {
        message: "`horizon` came before later moves could be ruled out".into(),
        by_chance: false,
    }));
    Outcome { waiting_for, no_ops, ..simulator.finish(ending) }
}

/// The pods that still run the original revision, in the tiers that are rolled.
fn old_pods<W: Workload>(simulator: &Simulator<'_, W>) -> usize {
    let plan = simulator.plan();
    let is_rolled =
        |tier: &TierId| plan.phases.iter().any(|phase| phase.rolled().any(|(id, _)| id == *tier));
    let pods = plan.replicas().ids().filter(is_rolled).flat_map(|tier| simulator.pods(tier).live());
    pods.filter(|(_, pod)| pod.revision == RevisionId(0) && !pod.terminating).count()
}
