//! Runs the simulation's assignors on cases in the format of `truth/assignors/`.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use rollcast_engine::stable_hash;
use rollcast_kafka::assignors::{Assignor, Candidate, Group};
use serde::Deserialize;

/// Partition numbers by topic.
pub type Partitions = BTreeMap<String, Vec<u32>>;

/// A group, and the assignor to run on it.
#[derive(Deserialize)]
pub struct Case {
    assignor: String,
    topics: BTreeMap<String, u32>,
    /// In any order.
    pub members: Vec<Member>,
}

/// One member of a [`Case`].
#[derive(Deserialize)]
pub struct Member {
    /// Its member id.
    pub id: String,
    instance_id: Option<String>,
    /// Its subscription.
    pub topics: Vec<String>,
    /// What it held before.
    #[serde(default)]
    pub owned: Partitions,
    generation: Option<i64>,
}

impl Case {
    /// The partitions that each member gets.
    pub fn decide(&self) -> Result<BTreeMap<String, Partitions>> {
        let mut topics: Vec<Range<u32>> = Vec::new();
        for &count in self.topics.values() {
            let start = topics.last().map_or(0, |topic| topic.end);
            topics.push(start..start.checked_add(count).context("too many partitions")?);
        }
        let mut members: Vec<&Member> = self.members.iter().collect();
        members.sort_by_key(|member| &member.id);
        let numbered: Vec<_> = members.iter().map(|member| self.number(member, &topics)).collect();
        let candidates: Vec<Candidate<'_>> = (members.iter().zip(&numbered))
            .map(|(member, (topics, claims))| Candidate {
                instance: member.instance_id.as_deref(),
                hash: stable_hash(member.id.as_bytes()),
                topics,
                claims,
                generation: member.generation.unwrap_or(-1),
            })
            .collect();

        let assignment = self.assignor()?.assign(Group { topics: &topics, members: &candidates });
        let named = |place: usize| -> Partitions {
            let by_topic = self.topics.keys().zip(&topics).map(|(name, topic)| {
                let own = assignment.of(place).unwrap_or(candidates[place].claims);
                let own = own.iter().filter(|partition| topic.contains(partition));
                (name.clone(), own.map(|partition| partition - topic.start).collect::<Vec<_>>())
            });
            by_topic.filter(|(_, partitions)| !partitions.is_empty()).collect()
        };
        Ok(members.iter().enumerate().map(|(at, member)| (member.id.clone(), named(at))).collect())
    }

    fn assignor(&self) -> Result<Assignor> {
        Ok(match self.assignor.as_str() {
            "range" => Assignor::Range,
            "roundrobin" => Assignor::RoundRobin,
            "sticky" => Assignor::Sticky,
            "cooperative-sticky" => Assignor::CooperativeSticky,
            "server-range" => Assignor::ServerRange,
            "server-uniform" => Assignor::ServerUniform,
            other => bail!("there is no assignor `{other}`"),
        })
    }

    /// A member's subscription and claims, without topics and partitions that do not exist.
    fn number(&self, member: &Member, topics: &[Range<u32>]) -> (Vec<u32>, Vec<u32>) {
        let (mut subscribed, mut claims) = (Vec::new(), Vec::new());
        for (index, (name, topic)) in (0..).zip(self.topics.keys().zip(topics)) {
            if member.topics.contains(name) {
                subscribed.push(index);
            }
            let owned = member.owned.get(name).into_iter().flatten();
            claims.extend(owned.filter_map(|&number| topic.clone().nth(number as usize)));
        }
        claims.sort_unstable();
        claims.dedup();
        (subscribed, claims)
    }
}
