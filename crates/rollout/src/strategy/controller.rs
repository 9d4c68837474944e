use std::convert::Infallible;

use rollcast_kube::Update;

use super::traits::PodStrategy;
use super::view::View;
use crate::commands::{Commands, Progress, Reason};

/// `kubectl apply`, then `kubectl rollout status`: the controller does the work.
pub(crate) struct Controller(pub(crate) Update);

impl PodStrategy for Controller {
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
        let waiting = Reason::new("the controller");
        if !view.apply(self.0, out) {
            return Progress::Waiting(waiting);
        }
        let kept = if self.0 == Update::Rolling { view.partition } else { 0 };
        let old = view.pods.outdated_in(view.main_set());
        let has_old = || view.awaited(old).any(|(_, pod)| pod.slot.0 >= kept);
        view.unavailable()
            .or_else(|| has_old().then_some(waiting))
            .map_or(Progress::Done, Progress::Waiting)
    }
}
