//! The members' way to their coordinator, which moves with the leader of its partition.

use std::collections::BTreeSet;

use crate::coordinator::Coordinator;
use crate::protocol::{MemberId, Request};

/// What the coordinator can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Reach {
    #[default]
    Open,
    /// It answers, but the watermark of its log stands still.
    CannotWrite,
    /// Its broker is gone, or the members have yet to find the new one.
    Away,
}

#[derive(Default)]
pub(super) struct CoordinatorLink {
    pub(super) reach: Reach,
    /// Requests that members keep retrying, oldest first.
    pub(super) held: Vec<(MemberId, Request)>,
    /// Whose they are. Nothing overtakes a member's earlier request.
    pub(super) waiting: BTreeSet<MemberId>,
}

impl CoordinatorLink {
    /// Keeps a request that `coordinator` cannot serve now. Returns whether it did.
    #[cold]
    pub(super) fn hold(
        &mut self,
        member: MemberId,
        request: &Request,
        coordinator: &Coordinator,
    ) -> bool {
        let passes = self.reach == Reach::CannotWrite
            && !self.waiting.contains(&member)
            && !coordinator.must_write_for(request);
        if !passes {
            self.waiting.insert(member);
            self.held.push((member, request.clone()));
        }
        !passes
    }
}
