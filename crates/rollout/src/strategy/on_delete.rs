use std::convert::Infallible;

use rollcast_engine::Time;
use rollcast_kube::{Command, Update};

use super::traits::PodStrategy;
use super::view::View;
use crate::commands::{Commands, Progress, Reason};
use crate::config::OnDelete;

/// Deletes a batch of old pods whenever every pod is available.
pub struct ByHand {
    options: OnDelete,
    /// When the next batch may go, once the last one is back.
    next_batch: Option<Time>,
    gated_since: Option<Time>,
}

impl ByHand {
    /// It starts with the first batch.
    pub fn new(options: &OnDelete) -> Self {
        Self { options: options.clone(), next_batch: Some(Time::ZERO), gated_since: None }
    }

    /// One step, in which the next batch also waits while a `gate` of the workload is shut.
    pub fn step_behind<C>(
        &mut self,
        gate: Option<Reason>,
        view: &View<'_>,
        out: &mut Commands<C>,
    ) -> Progress {
        if !view.apply(Update::OnDelete, out) {
            return Progress::Waiting(Reason::new("the controller"));
        }
        // An old pod that is already down costs nothing to delete, and may never come up.
        let old = view.old_pods().filter(|(_, pod)| !pod.terminating);
        let (healthy, broken): (Vec<_>, Vec<_>) = old.partition(|(_, pod)| pod.ready);
        broken.iter().for_each(|&(pod, _)| out.kube(Command::Delete(pod)));
        if let Some(reason) = view.unavailable() {
            return Progress::Waiting(reason);
        }
        if let Some(reason) = gate {
            out.poll(view.now, *self.gated_since.get_or_insert(view.now));
            return Progress::Waiting(reason);
        }
        self.gated_since = None;
        if healthy.is_empty() {
            return Progress::Done;
        }
        if !out.waits_until(view.now, *self.next_batch.get_or_insert(view.now + self.options.wait))
        {
            self.next_batch = None;
            let healthy = healthy.into_iter().map(|(pod, _)| pod).collect();
            for pod in view.first_in(self.options.order, healthy, self.options.batch as usize) {
                out.kube(Command::Delete(pod));
            }
        }
        Progress::Waiting(Reason::new("the next batch"))
    }
}

impl PodStrategy for ByHand {
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
        self.step_behind(None, view, out)
    }
}
