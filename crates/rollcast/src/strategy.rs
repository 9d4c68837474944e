use std::convert::Infallible;
use std::time::Duration;

use rollcast_engine::{Span, Time};
use rollcast_kube::{Command, PodId, Update};
use rollcast_rollout::{Commands, PodStrategy, Reason, View};

/// A procedure for replacing pods, written as a reconcile loop.
///
/// The new revision has been applied with the `OnDelete` update strategy, so a pod comes back
/// upgraded once it is deleted. [`step`](Self::step) is called at the start, whenever a pod
/// changes, and when it [asked to be](Cluster::wake_at). It sees only what an operator can.
///
/// ```
/// use rollcast::{Cluster, Progress, Strategy};
///
/// #[derive(Clone)]
/// struct OneAtATime;
///
/// impl Strategy for OneAtATime {
///     fn step(&mut self, cluster: &mut Cluster) -> Progress {
///         if !cluster.is_available() {
///             return Progress::Waiting("every pod to be available");
///         }
///         let Some(old) = cluster.pods().into_iter().find(|pod| !pod.upgraded) else {
///             return Progress::Done;
///         };
///         cluster.delete(&old);
///         Progress::Waiting("the deleted pod to return")
///     }
/// }
/// ```
pub trait Strategy {
    /// Looks at the cluster, and acts.
    fn step(&mut self, cluster: &mut Cluster) -> Progress;
}

/// Where a strategy stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It is not finished. A stuck run reports these words, after "waiting for".
    Waiting(&'static str),
    /// The rollout is complete.
    Done,
}

/// A pod, as `kubectl` and the admin API show it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pod {
    /// Its name, such as `broker-3`.
    pub name: String,
    /// Its ordinal.
    pub ordinal: u32,
    /// Whether it runs the new revision.
    pub upgraded: bool,
    /// Whether it is Ready.
    pub ready: bool,
    /// Whether it has been deleted, and is still stopping.
    pub terminating: bool,
    /// Whether it leads the cluster.
    pub leader: bool,
    id: PodId,
}

/// What a strategy may see and do in one step. Commands take effect when the step returns.
pub struct Cluster<'a> {
    view: &'a View<'a>,
    commands: &'a mut Commands<Infallible>,
}

impl Cluster<'_> {
    /// The simulated time since the start of the run.
    pub fn now(&self) -> Duration {
        Duration::from_micros((self.view.now - Time::ZERO).as_micros())
    }

    /// Every pod that exists, by ordinal.
    pub fn pods(&self) -> Vec<Pod> {
        let view = self.view;
        let pods = view.pods.live().map(|(id, pod)| Pod {
            name: view.pods.pod_name(id).to_owned(),
            ordinal: pod.slot.0,
            upgraded: pod.revision == view.revision,
            ready: pod.ready,
            terminating: pod.terminating,
            leader: view.leader == Some(id),
            id,
        });
        let mut pods: Vec<Pod> = pods.collect();
        pods.sort_by_key(|pod| pod.ordinal);
        pods
    }

    /// Whether every replica exists, and has been Ready for `minReadySeconds`.
    pub fn is_available(&self) -> bool {
        self.view.unavailable().is_none()
    }

    /// Does `kubectl delete pod`.
    pub fn delete(&mut self, pod: &Pod) {
        self.commands.kube(Command::Delete(pod.id));
    }

    /// Asks for another step at `time` at the latest. Ask again in each step that still needs it.
    pub fn wake_at(&mut self, time: Duration) {
        let time = Time::ZERO + Span::from_secs_f64(time.as_secs_f64()).min(Span::LONGEST);
        // Time must move on, or a strategy that always asks for "now" would never return.
        self.commands.wake_at(time.max(self.view.now + Span::from_millis(1)));
    }
}

/// Keeps the simulator's own types out of the stable API.
pub(crate) struct Adapter<S>(pub(crate) S);

impl<S: Strategy> PodStrategy for Adapter<S> {
    fn step(
        &mut self,
        view: &View<'_>,
        commands: &mut Commands<Infallible>,
    ) -> rollcast_rollout::Progress {
        let waiting = |reason| rollcast_rollout::Progress::Waiting(Reason::new(reason));
        if !view.apply(Update::OnDelete, commands) {
            commands.wake_at(view.now);
            return waiting("the new revision to be applied");
        }
        match self.0.step(&mut Cluster { view, commands }) {
            Progress::Waiting(reason) => waiting(reason),
            // Claiming to be done must not pass for a cheap rollout.
            Progress::Done if view.old_pods().next().is_some() => {
                waiting("old pods to be replaced")
            }
            Progress::Done => rollcast_rollout::Progress::Done,
        }
    }
}
