//! What a load manager works with.

use rollcast_engine::Time;
use rollcast_kube::ProcessId;

use crate::books::Books;
use crate::bundles::BundleId;
use crate::cluster::Facts;
use crate::message::{Cx, Message, Outbox, Timer};
use crate::settings::Conf;

/// Facts to read, and places for effects. It can write notes in the books, but post no harm.
pub(crate) struct Env<'e, 'a> {
    pub(crate) facts: &'e Facts,
    pub(crate) cx: &'e mut Cx<'a>,
    pub(crate) books: &'e Books,
    pub(crate) out: &'e mut Outbox,
}

impl<'a> Env<'_, 'a> {
    #[inline]
    pub(crate) fn send(&mut self, message: Message) {
        self.out.push(message);
    }

    #[inline]
    pub(crate) fn conf(&self, process: ProcessId) -> &'a Conf {
        &self.cx.spec(process).conf
    }

    /// Writes a note about a bundle on the timeline, if there is one.
    #[inline]
    pub(crate) fn note(
        &mut self,
        bundle: BundleId,
        text: impl FnOnce(&rollcast_kube::Cluster) -> String,
    ) {
        let pods = self.cx.pods;
        self.books.note(bundle, self.cx, || text(pods));
    }

    /// Sets a timer inside `process`.
    #[inline]
    pub(crate) fn remind(&mut self, process: ProcessId, at: Time, timer: impl Into<Timer>) {
        self.cx.schedule_in(process, at, timer.into().into());
    }
}
