//! Where a member stands in each of the two group protocols.

use rollcast_engine::Time;

use crate::profile::Profile;
use crate::protocol::{Claims, Reply};
use crate::sets::Partitions;

/// The classic protocol.
#[derive(Default)]
pub(super) struct Classic {
    pub(super) state: JoinState,
    pub(super) generation: i64,
    pub(super) has_id: bool,
    pub(super) must_rejoin: bool,
    /// The answer to its JoinGroup or SyncGroup, which it reads at a poll.
    pub(super) answer: Option<Reply>,
    /// Its last assignment with that generation, for the sticky assignors.
    pub(super) last: Claims,
    /// Its new partitions, while it is `Gaining`.
    pub(super) gained: Partitions,
    pub(super) earliest_join: Time,
    /// librdkafka: whether a heartbeat fell due during the join.
    pub(super) owes_heartbeat: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum JoinState {
    Stable,
    /// It waits for the commit that precedes a rejoin.
    Committing,
    /// Its next step is JoinGroup.
    #[default]
    Ready,
    Joining,
    Syncing,
    /// It has revoked what it must, and takes on its new partitions next.
    Gaining,
}

impl Classic {
    pub(super) fn start_settled(&mut self, partitions: &Partitions) {
        (self.state, self.has_id) = (JoinState::Stable, true);
        self.last.partitions = partitions.clone();
    }

    /// It has lost its partitions, and joins again with no commit.
    pub(super) fn start_over(&mut self) {
        (self.state, self.answer) = (JoinState::Ready, None);
    }

    pub(super) fn is_stable(&self) -> bool {
        self.state == JoinState::Stable && !self.must_rejoin
    }

    pub(super) fn is_in_generation(&self) -> bool {
        self.state == JoinState::Stable
    }

    pub(super) fn may_commit(&self) -> bool {
        matches!(self.state, JoinState::Stable | JoinState::Committing | JoinState::Gaining)
    }

    pub(super) fn awaits_barrier(&self) -> bool {
        self.state == JoinState::Joining && self.answer.is_none()
    }

    /// Whether it is between its JoinGroup and the answer to its SyncGroup.
    pub(super) fn has_request_out(&self) -> bool {
        matches!(self.state, JoinState::Joining | JoinState::Syncing)
    }

    /// Whether its next step runs the rebalance callback.
    pub(super) fn needs_callback(&self, profile: &Profile) -> bool {
        match self.state {
            JoinState::Stable | JoinState::Committing => !profile.is_cooperative,
            JoinState::Ready | JoinState::Joining => false,
            JoinState::Syncing => matches!(self.answer, Some(Reply::Synced(_))),
            JoinState::Gaining => true,
        }
    }

    pub(super) fn has_stopped_fetching(&self, profile: &Profile) -> bool {
        self.state == JoinState::Committing && !profile.is_cooperative
    }
}

/// The consumer protocol.
#[derive(Default)]
pub(super) struct Epochs {
    pub(super) state: EpochState,
    /// The latest assignment from the coordinator that it has not begun to apply.
    pub(super) offered: Option<Partitions>,
    /// The assignment that it is applying.
    pub(super) applying: Partitions,
    /// Whether its heartbeat with epoch 0 has yet to be answered.
    pub(super) is_entering: bool,
    /// When the poll in which it connected and joined returns.
    pub(super) first_poll_ends: Time,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum EpochState {
    #[default]
    Outside,
    Stable,
    /// Its next step is the revoke callback.
    Revoking,
    /// That callback has run, and the poll is about to return.
    Revoked,
    Assigning,
    Confirming,
}

impl Epochs {
    pub(super) fn start_settled(&mut self) {
        self.state = EpochState::Stable;
    }

    pub(super) fn start_over(&mut self) {
        *self = Self::default();
    }

    /// Whether its next step runs the rebalance callback.
    pub(super) fn needs_callback(&self) -> bool {
        matches!(self.state, EpochState::Revoking | EpochState::Assigning)
    }

    pub(super) fn is_stable(&self) -> bool {
        self.state == EpochState::Stable && self.offered.is_none()
    }
}
