//! Kafka's six assignors, as pure functions of a group.
//!
//! Partitions are numbered across all topics, topic by topic, so that their numbers sort by
//! (topic, partition). Members are named by their place in [`Group::members`].

mod assignment;
mod claims;
mod group;
mod ordered;
mod sticky;
mod sticky_mixed;
mod uniform;

pub use self::assignment::Assignment;
pub use self::group::{Candidate, Group};

/// A way to share partitions among members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assignor {
    /// The client's `RangeAssignor`.
    Range,
    /// The client's `RoundRobinAssignor`.
    RoundRobin,
    /// The client's `StickyAssignor`.
    Sticky,
    /// The client's `CooperativeStickyAssignor`: one round of it.
    CooperativeSticky,
    /// The coordinator's `range`.
    ServerRange,
    /// The coordinator's `uniform`.
    ServerUniform,
}

impl Assignor {
    pub(crate) const ALL: [Self; 6] = [
        Self::Range,
        Self::RoundRobin,
        Self::Sticky,
        Self::CooperativeSticky,
        Self::ServerRange,
        Self::ServerUniform,
    ];

    /// Shares the group's partitions among its members.
    pub fn assign(self, group: Group<'_>) -> Assignment {
        if group.members.is_empty() {
            return Assignment::default();
        }
        match self {
            Self::Range | Self::ServerRange => ordered::range(group),
            Self::RoundRobin => ordered::round_robin(group),
            Self::Sticky => sticky::eager(group),
            Self::CooperativeSticky => sticky::cooperative(group),
            Self::ServerUniform => uniform::assign(group),
        }
    }
}
