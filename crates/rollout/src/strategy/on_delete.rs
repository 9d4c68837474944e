use std::convert::Infallible;

use rollcast_engine::Time;
use rollcast_kube::{Command, Update};

use super::{Commands, PodStrategy, Progress, Reason, View};
use crate::config::OnDelete;

/// Deletes a batch of old pods whenever every pod is available.
pub(super) struct ByHand {
    options: OnDelete,
    /// When the next batch may go, once the last one is back.
    next_batch: Option<Time>,
}

impl ByHand {
    pub(super) fn new(options: &OnDelete) -> Self {
        Self { options: options.clone(), next_batch: Some(Time::ZERO) }
    }
}

impl PodStrategy for ByHand {
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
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
