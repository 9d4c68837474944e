//! Kafka's six assignors, as pure functions of a group.
//!
//! Partitions are numbered across all topics, topic by topic, so that their numbers sort by
//! (topic, partition). Members are named by their place in [`Group::members`].

mod ordered;
mod sticky;
mod sticky_mixed;
mod uniform;

use std::ops::Range;

/// Stands for no member in a list of owners.
const NOBODY: u32 = u32::MAX;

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

/// What an assignor knows of one member.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    /// Its `group.instance.id`, if it is static.
    pub instance: Option<&'a str>,
    /// Its place in Java's hash order, which is as good as random.
    pub hash: u64,
    /// The topics that it subscribes to, ascending.
    pub topics: &'a [u32],
    /// The partitions that it holds, last held or was last meant to hold, ascending.
    pub claims: &'a [u32],
    /// The generation in which it got its claims.
    pub generation: i64,
}

/// The input of an assignor.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    /// Each topic's partitions, in order of topic name.
    pub topics: &'a [Range<u32>],
    /// The members, in order of member id.
    pub members: &'a [Candidate<'a>],
}

/// The partitions of each member.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assignment {
    partitions: Vec<u32>,
    ends: Vec<u32>,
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
        let owners = match self {
            Self::Range | Self::ServerRange => ordered::range(group),
            Self::RoundRobin => ordered::round_robin(group),
            Self::Sticky => sticky::eager(group),
            Self::CooperativeSticky => sticky::cooperative(group),
            Self::ServerUniform => uniform::assign(group),
        };
        Assignment::from_owners(&owners, group.members.len())
    }
}

impl Assignment {
    fn from_owners(owners: &[u32], members: usize) -> Self {
        let mut ends = counts(owners, members);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut partitions = vec![0; total as usize];
        for (partition, &owner) in (0..).zip(owners) {
            if let Some(end) = ends.get_mut(owner as usize) {
                partitions[*end as usize] = partition;
                *end += 1;
            }
        }
        Self { partitions, ends }
    }

    /// The partitions of the member at this place in [`Group::members`], ascending.
    pub fn of(&self, member: usize) -> &[u32] {
        let start = member.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.partitions[start as usize..self.ends[member] as usize]
    }
}

impl<'a> Group<'a> {
    /// A list of owners in which nobody owns anything.
    fn unowned(self) -> Vec<u32> {
        vec![NOBODY; self.topics.last().map_or(0, |topic| topic.end as usize)]
    }

    fn partitions(self, topic: u32) -> Range<u32> {
        self.topics[topic as usize].clone()
    }

    fn topic_of(self, partition: u32) -> u32 {
        self.topics.partition_point(|topic| topic.end <= partition) as u32
    }

    /// The topics of every member, if all subscribe to the same.
    fn shared_topics(self) -> Option<&'a [u32]> {
        let topics = self.members[0].topics;
        self.members.iter().all(|member| member.topics == topics).then_some(topics)
    }

    fn subscribes(self, member: u32, topic: u32) -> bool {
        self.members[member as usize].topics.binary_search(&topic).is_ok()
    }

    /// A member's claims on topics that it still subscribes to.
    fn live_claims(self, member: u32) -> impl Iterator<Item = u32> {
        let claims = self.members[member as usize].claims.iter().copied();
        let mut subscribed = 0..0;
        claims.filter(move |&partition| {
            if !subscribed.contains(&partition) {
                let topic = self.topic_of(partition);
                if self.subscribes(member, topic) {
                    subscribed = self.partitions(topic);
                }
            }
            subscribed.contains(&partition)
        })
    }

    fn everyone(self) -> Range<u32> {
        0..self.members.len() as u32
    }

    fn in_hash_order(self) -> Vec<u32> {
        let mut order: Vec<u32> = self.everyone().collect();
        order.sort_unstable_by_key(|&member| (self.members[member as usize].hash, member));
        order
    }

    /// The subscribers of each topic, in the order given.
    fn subscribers(self, order: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
        let mut subscribers = vec![Vec::with_capacity(self.members.len()); self.topics.len()];
        for member in order {
            for &topic in self.members[member as usize].topics {
                subscribers[topic as usize].push(member);
            }
        }
        subscribers
    }

    /// The partitions that each member gets at least, and how many are left over.
    fn even_share(self, topics: &[u32]) -> (usize, usize) {
        let total: usize = topics.iter().map(|&topic| self.partitions(topic).len()).sum();
        (total / self.members.len(), total % self.members.len())
    }
}

/// How many partitions each member owns.
fn counts(owners: &[u32], members: usize) -> Vec<u32> {
    let mut counts = vec![0; members];
    for &owner in owners {
        if let Some(count) = counts.get_mut(owner as usize) {
            *count += 1;
        }
    }
    counts
}
