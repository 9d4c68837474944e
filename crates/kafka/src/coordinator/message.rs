//! What the coordinator has to say.

use rollcast_engine::{Span, Time};

use crate::protocol::{MemberId, Positions, Reply};

/// Why partitions are being reassigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Joined(MemberId),
    Rejoined(MemberId),
    Removed(MemberId, Removal),
    TopicGrew,
}

/// How a member lost its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    Left,
    Expired,
    /// It did not join, sync or revoke in time.
    Late,
    /// A newer process came with its instance id.
    Replaced,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    /// An answer, sent after this delay.
    Reply(MemberId, Reply, Span),
    /// The member's next heartbeat matters.
    News(MemberId),
    /// So does the first heartbeat of any member of the consumer protocol, which sets new targets.
    NewsForAnyone,
    /// The member's next heartbeat and commit matter. Both will be refused, until it joins again.
    Outdated(MemberId),
    /// These offsets are now the group's.
    Committed(Positions),
    /// Call the coordinator's `wake` then.
    Alarm(Time),
    /// A member lost its seat, having been silent for this long.
    Unseated(MemberId, Removal, Span),
    Rebalancing(Reason),
    /// The join barrier opened. If it waited for no member, that was the initial delay.
    BarrierOpened(Option<Awaited>),
}

/// The member that kept a join barrier waiting last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Awaited {
    pub(crate) member: MemberId,
    /// What ended the wait, unless that was its JoinGroup.
    pub(crate) removal: Option<Removal>,
}
