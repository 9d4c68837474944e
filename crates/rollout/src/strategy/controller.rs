use std::convert::Infallible;

use rollcast_kube::{Kind, Update};

use super::{Commands, PodStrategy, Progress, Reason, View};

/// `kubectl apply`, then `kubectl rollout status`: the controller does the work.
pub(super) struct Controller(pub(super) Update);

impl PodStrategy for Controller {
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
        let waiting = Reason::new("the controller");
        if !view.apply(self.0, out) {
            return Progress::Waiting(waiting);
        }
        let template = view.pods.catalog().template(view.revision);
        let has_partition = self.0 == Update::Rolling && template.kind == Kind::StatefulSet;
        let kept = if has_partition { template.partition } else { 0 };
        let set = view.main_set();
        let has_old = || view.old_pods().any(|(_, pod)| pod.set == set && pod.slot.0 >= kept);
        view.unavailable()
            .or_else(|| has_old().then_some(waiting))
            .map_or(Progress::Done, Progress::Waiting)
    }
}
