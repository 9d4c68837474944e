//! What members and the coordinator say to each other.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use rollcast_engine::{Time, define_id};

use crate::sets::Partitions;
use crate::settings::Consumer;

define_id!(
    /// One `KafkaConsumer`. It keeps this id however many member ids it goes through.
    pub MemberId
);

/// How a member introduces itself.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) instance: Option<Rc<str>>,
    /// The start of its member id: the instance id, or else the client id.
    pub(crate) prefix: Rc<str>,
    /// The rest of its member id, which is new each time that it joins afresh.
    pub(crate) uuid: u64,
    pub(crate) settings: Arc<Consumer>,
    /// Its subscription, ascending.
    pub(crate) topics: Arc<[u32]>,
}

/// What a classic member says of its past when it joins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    pub(crate) partitions: Partitions,
    pub(crate) generation: i64,
    /// Whether it still holds them, or only remembers them for the sticky assignor.
    pub(crate) held: bool,
}

/// The offsets in a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Positions {
    /// One for all these partitions, as a member has that keeps up.
    Level(Partitions, Time),
    Each(Rc<[(u32, Time)]>),
}

#[derive(Clone, Debug)]
pub(crate) enum Request {
    /// JoinGroup, with an identity if the member has no id. Its heartbeats pause.
    Join(Option<Box<Identity>>, Claims),
    /// SyncGroup in this generation. Its heartbeats resume.
    Sync(i64),
    /// A heartbeat of either protocol. Later ones are implied until [`Request::Quiet`].
    Heartbeat(i64),
    /// The consumer protocol's heartbeat with epoch 0.
    Enter(Box<Identity>),
    /// The consumer protocol's heartbeat that reports what the member now holds.
    Confirm(Partitions),
    /// OffsetCommit. Those of a member that nothing happens to are implied, like its heartbeats.
    Commit {
        generation: i64,
        offsets: Positions,
        /// Whether the member waits for the answer. If not, only a refusal is answered.
        awaited: bool,
    },
    /// LeaveGroup, or epoch -1.
    Leave,
    /// Epoch -2: a static member means to return.
    StepAway,
    /// Not a real request: the implied heartbeats have ended, the last of them at this time.
    Quiet(Time),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    /// The JoinGroup answer, with the generation.
    Joined(i64),
    /// The SyncGroup answer.
    Synced(Partitions),
    /// A JoinGroup or SyncGroup failed.
    Failed(Refusal),
    /// A heartbeat brought a new assignment.
    Offered(Partitions),
    /// A heartbeat failed.
    Rejected(Refusal),
    /// The OffsetCommit answer.
    Committed(Result<(), Refusal>),
}

/// An error code of the group protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    RebalanceInProgress,
    IllegalGeneration,
    UnknownMember,
    Fatal(Fatal),
}

/// An error that `poll()` throws at the application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fatal {
    Fenced,
    UnreleasedInstance,
    NoSharedAssignor,
    MigrationRefused,
    GroupFull,
    NoOffset,
}

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fenced => "a newer process has its instance id (FENCED_INSTANCE_ID)",
            Self::UnreleasedInstance => "its instance id is still taken (UNRELEASED_INSTANCE_ID)",
            Self::NoSharedAssignor => {
                "it shares no assignor with the group (INCONSISTENT_GROUP_PROTOCOL)"
            }
            Self::MigrationRefused => "the broker may not convert the classic group",
            Self::GroupFull => "the group is full (GROUP_MAX_SIZE_REACHED)",
            Self::NoOffset => {
                "a partition has no committed offset, and `auto.offset.reset` allows no reset"
            }
        })
    }
}
