//! What an assignor is given.

use std::ops::Range;

/// Stands for no member in a list of owners.
pub(super) const NOBODY: u32 = u32::MAX;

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

impl<'a> Group<'a> {
    /// A list of owners in which nobody owns anything.
    pub(super) fn unowned(self) -> Vec<u32> {
        vec![NOBODY; self.partition_count()]
    }

    pub(super) fn partition_count(self) -> usize {
        self.topics.last().map_or(0, |topic| topic.end as usize)
    }

    pub(super) fn partitions(self, topic: u32) -> Range<u32> {
        self.topics[topic as usize].clone()
    }

    pub(super) fn topic_of(self, partition: u32) -> u32 {
        self.topics.partition_point(|topic| topic.end <= partition) as u32
    }

    /// The topics of every member, if all subscribe to the same.
    pub(super) fn shared_topics(self) -> Option<&'a [u32]> {
        let topics = self.members[0].topics;
        // The members of a revision share one list.
        let is_same = |other: &[u32]| std::ptr::eq(other, topics) || other.iter().eq(topics);
        self.members.iter().all(|member| is_same(member.topics)).then_some(topics)
    }

    pub(super) fn subscribes(self, member: u32, topic: u32) -> bool {
        self.members[member as usize].topics.binary_search(&topic).is_ok()
    }

    /// A member's claims on topics that it still subscribes to.
    pub(super) fn live_claims(self, member: u32) -> impl Iterator<Item = u32> {
        let claims = self.members[member as usize].claims.iter().copied();
        let has_all = self.members[member as usize].topics.len() == self.topics.len();
        let mut subscribed = if has_all { 0..u32::MAX } else { 0..0 };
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

    pub(super) fn live_claim_count(self, member: u32) -> usize {
        let Candidate { topics, claims, .. } = self.members[member as usize];
        if topics.len() == self.topics.len() {
            claims.len()
        } else {
            self.live_claims(member).count()
        }
    }

    /// The partitions of these topics whose entry in `all` is `vacant`, ascending.
    pub(super) fn vacant<T: Copy + PartialEq>(
        self,
        topics: &[u32],
        all: &[T],
        vacant: T,
    ) -> Vec<u32> {
        /// Few are, and this many can be ruled out at once.
        const STRIDE: usize = 32;
        let mut found = Vec::with_capacity(STRIDE);
        for Range { start, end } in topics.iter().map(|&topic| self.partitions(topic)) {
            let strides = all[start as usize..end as usize].chunks(STRIDE);
            for (first, stride) in (start..).step_by(STRIDE).zip(strides) {
                if stride.iter().fold(false, |any, &entry| any | (entry == vacant)) {
                    found.extend(
                        (first..)
                            .zip(stride)
                            .filter(|&(_, &entry)| entry == vacant)
                            .map(|(at, _)| at),
                    );
                }
            }
        }
        found
    }

    pub(super) fn everyone(self) -> Range<u32> {
        0..self.members.len() as u32
    }

    pub(super) fn hash_rank(self, member: u32) -> (u64, u32) {
        (self.members[member as usize].hash, member)
    }

    pub(super) fn in_hash_order(self) -> Vec<u32> {
        let mut ranks: Vec<_> = self.everyone().map(|member| self.hash_rank(member)).collect();
        ranks.sort_unstable();
        ranks.iter().map(|&(_, member)| member).collect()
    }

    /// The subscribers of each topic, in the order given.
    pub(super) fn subscribers(self, order: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
        let mut subscribers = vec![Vec::with_capacity(self.members.len()); self.topics.len()];
        for member in order {
            for &topic in self.members[member as usize].topics {
                subscribers[topic as usize].push(member);
            }
        }
        subscribers
    }

    /// The partitions that each member gets at least, and how many are left over.
    pub(super) fn even_share(self, topics: &[u32]) -> (usize, usize) {
        let total: usize = topics.iter().map(|&topic| self.partitions(topic).len()).sum();
        (total / self.members.len(), total % self.members.len())
    }
}

/// How many partitions each member owns.
pub(super) fn counts(owners: &[u32], members: usize) -> Vec<u32> {
    let mut counts = vec![0; members];
    for &owner in owners {
        if let Some(count) = counts.get_mut(owner as usize) {
            *count += 1;
        }
    }
    counts
}
