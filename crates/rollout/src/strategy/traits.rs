use std::convert::Infallible;

use super::view::View;
use crate::commands::{Commands, Issued, Progress};
use crate::model::Model;

/// A way to bring every pod to a revision, with the workload's admin API at hand.
///
/// It is called when its phase begins, whenever a pod changes, and when it asked to be.
pub trait Strategy<W: Model> {
    /// Looks, and acts.
    fn step(
        &mut self,
        view: &View<'_>,
        admin: &W::Admin<'_>,
        out: &mut Commands<W::Command>,
    ) -> Progress;
}

/// A [`Strategy`] that needs only Kubernetes, and so suits every workload.
pub trait PodStrategy {
    /// Looks, and acts.
    fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress;
}

/// Lets a [`PodStrategy`] stand where a [`Strategy`] is wanted.
pub(crate) struct PodsOnly<S>(pub(crate) S);

impl<'s, W: Model, S: std::ops::DerefMut<Target = dyn PodStrategy + 's>> Strategy<W>
    for PodsOnly<S>
{
    fn step(
        &mut self,
        view: &View<'_>,
        _: &W::Admin<'_>,
        out: &mut Commands<W::Command>,
    ) -> Progress {
        let mut own = Commands::new();
        let progress = self.0.step(view, &mut own);
        out.wake_at(own.wake);
        for Issued::Kube(command) in own.list {
            out.kube(command);
        }
        progress
    }
}
