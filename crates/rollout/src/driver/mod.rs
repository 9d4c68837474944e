//! The event loop of one run. It routes; the decisions are its parts'.

mod ending;
mod observer;
mod phases;
mod script;
mod stage;

use ending::{Verdict, Watch};
use phases::Phases;
use rollcast_engine::{Span, Time};
use rollcast_kube::{Input, ProcessId, Timer};
use rollcast_ledger::Metric;
use script::Script;
use stage::Stage;

use crate::{Ending, NoOp, Outcome, Plan, PodStrategy, Run, Workload};

/// The order of the events of one instant.
pub(crate) mod rank {
    use rollcast_engine::Rank;

    pub(crate) const FAULT: Rank = Rank(0);
    pub(crate) const STEP: Rank = Rank(1);
    /// The workload, the kubelets and traffic.
    pub(crate) const WORLD: Rank = Rank(2);
    /// A phase's first commands, so that a pod lost at that instant returns on its revision.
    pub(crate) const PHASE: Rank = Rank(3);
    pub(crate) const CONTROLLERS: Rank = Rank(4);
    pub(crate) const STRATEGY: Rank = Rank(5);
    pub(crate) const ENDING: Rank = Rank(6);
}

pub(crate) enum Event<E> {
    Workload(E),
    InProcess(ProcessId, E),
    Kubelet(Timer),
    /// A pod has changed since the controllers last looked.
    Reconcile,
    Strategy,
    /// The planned action with this index is due.
    Action(u32),
    /// The lasting effect with this index is over.
    Recover(u32),
    Traffic,
    /// Time to see whether the cluster has settled.
    Watch,
    Horizon,
}

pub(crate) fn run<W: Workload>(
    plan: &Plan<W>,
    run: Run,
    custom: Option<&mut dyn PodStrategy>,
) -> Outcome {
    let mut stage = Stage::new(plan, run);
    let mut script = Script::new(&mut stage);
    let mut phases = Phases::new(&mut stage, custom);
    let mut watch = Watch::default();
    stage.push(Time::ZERO + plan.horizon, rank::ENDING, Event::Horizon);
    if let Some(step) = plan.traffic.step() {
        stage.push(Time::ZERO + step, rank::WORLD, Event::Traffic);
    }

    let (mut settled_since, mut is_cut_short) = (None, false);
    while let Some(event) = stage.pop() {
        match event {
            Event::Workload(event) => stage.deliver(event),
            Event::InProcess(process, event) => stage.deliver_in(process, event),
            Event::Kubelet(timer) => stage.kube(Input::Timer(timer)),
            Event::Reconcile => {
                stage.reconcile();
                phases.wake(stage.now(), &mut stage);
            }
            Event::Strategy => {
                phases.step(&script, &mut stage);
                watch.begin(phases.completed(), &mut stage);
            }
            Event::Action(index) => {
                if let Some(ended) = script.fire(index as usize, phases.revision(), &mut stage) {
                    phases.end(ended, &mut stage);
                }
                phases.wake(stage.now(), &mut stage);
            }
            Event::Recover(index) => script.recover(index as usize, &mut stage),
            Event::Traffic => {
                script.follow_daily_curve(&mut stage);
                let next = stage.now() + plan.traffic.step().unwrap_or(Span::LONGEST);
                stage.push(next, rank::WORLD, Event::Traffic);
            }
            Event::Watch => match watch.look(&script, &mut stage) {
                Verdict::Open => {}
                Verdict::Settled(since) => {
                    settled_since = Some(since);
                    break;
                }
                Verdict::Restless => break,
            },
            Event::Horizon => {
                settled_since = watch.last_look(&script, &mut stage);
                is_cut_short = phases.completed().is_some();
                break;
            }
        }
        script.notice_stages(&mut stage);
    }

    let ending = Ending { completed: phases.completed(), settled: settled_since.is_some() };
    let waiting_for = phases.waiting_for(&stage);
    let end = stage.now();
    let completed = ending.completed.unwrap_or(end);
    for (metric, value) in [
        (Metric::Completed, f64::from(ending.completed.is_some())),
        (Metric::Settled, f64::from(ending.settled)),
        (Metric::RolloutSeconds, completed.as_secs_f64()),
        (Metric::SettleSeconds, (settled_since.unwrap_or(end) - completed).as_secs_f64()),
    ] {
        stage.ledger().add(metric, value);
    }
    let mut no_ops = script.no_ops(plan);
    no_ops.extend(is_cut_short.then(|| NoOp {
        message: "`horizon` came before later moves could be ruled out".into(),
        by_chance: false,
    }));
    Outcome { waiting_for, no_ops, ..stage.finish(ending) }
}
