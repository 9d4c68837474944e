//! The coordinator's uniform assignor, as of Kafka 4.0.

use std::collections::BTreeSet;

use super::assignment::Assignment;
use super::group::{Group, NOBODY, counts};

/// Kafka's bound on passes over the topics.
const MAX_PASSES: usize = 16;

pub(super) fn assign(group: Group<'_>) -> Assignment {
    match group.shared_topics() {
        Some(topics) => fill_quotas(group, topics),
        None => Assignment::from_owners(&balance_mixed(group), group.members.len()),
    }
}

/// The first members in hash order get the larger quota whatever they hold, so a join can move
/// one partition more than it must.
fn fill_quotas(group: Group<'_>, topics: &[u32]) -> Assignment {
    let (least, extra_slots) = group.even_share(topics);
    let mut ranks: Vec<_> = group.everyone().map(|member| group.hash_rank(member)).collect();
    let (_, &mut first_without_extra, _) = ranks.select_nth_unstable(extra_slots);
    let quota = |member| least + usize::from(group.hash_rank(member) < first_without_extra);
    let (mut changed, mut claimed) = (Vec::with_capacity(ranks.len()), 0);
    let (mut dropped, mut short) = (Vec::with_capacity(2 * least), Vec::with_capacity(2 * least));
    for member in group.everyone() {
        let (rank, count, quota) =
            (group.hash_rank(member), group.live_claim_count(member), quota(member));
        if count > quota {
            dropped
                .extend(group.live_claims(member).skip(quota).map(|partition| (rank, partition)));
        } else if count < quota {
            short.push((rank, quota - count));
        }
        changed.push(count != quota || count != group.members[member as usize].claims.len());
        claimed += count;
    }

    let mut ownerless = Vec::new();
    if claimed < least * group.members.len() + extra_slots {
        let mut is_claimed = vec![false; group.partition_count()];
        for member in group.members {
            member.claims.iter().for_each(|&partition| is_claimed[partition as usize] = true);
        }
        ownerless = group.vacant(topics, &is_claimed, false);
    }
    dropped.sort_unstable();
    short.sort_unstable();
    let free = ownerless.into_iter().chain(dropped.into_iter().map(|(_, partition)| partition));
    let takers =
        short.into_iter().flat_map(|((_, member), missing)| std::iter::repeat_n(member, missing));
    let keeps = |member| group.live_claims(member).take(quota(member));
    Assignment::from_changes(&changed, keeps, takers.zip(free).collect())
}

fn balance_mixed(group: Group<'_>) -> Vec<u32> {
    let mut owners = group.unowned();
    for member in group.everyone() {
        for partition in group.live_claims(member) {
            owners[partition as usize] = member;
        }
    }
    let mut counts = counts(&owners, group.members.len());
    let subscribers = group.subscribers(group.in_hash_order());
    let mut topics: Vec<_> = group.topics.iter().zip(&subscribers).collect();
    topics.retain(|(_, subscribers)| !subscribers.is_empty());
    topics.sort_by(|(a, of_a), (b, of_b)| {
        (b.len() * of_a.len()).cmp(&(a.len() * of_b.len())).then(of_a.len().cmp(&of_b.len()))
    });

    for (topic, subscribers) in &topics {
        let owners = &mut owners[topic.start as usize..topic.end as usize];
        let mut ranking = ranked(subscribers, &counts);
        for owner in owners.iter_mut().filter(|owner| **owner == NOBODY) {
            let (count, place, member) = ranking.pop_first().expect("the topic has a subscriber");
            ranking.insert((count + 1, place, member));
            counts[member as usize] += 1;
            *owner = member;
        }
    }
    for _ in 0..MAX_PASSES {
        let mut changed = false;
        for (topic, subscribers) in &topics {
            let owners = &mut owners[topic.start as usize..topic.end as usize];
            changed |= level(owners, subscribers, &mut counts);
        }
        if !changed {
            break;
        }
    }
    owners
}

/// Subscribers as (count, place at the start of the topic's turn, member).
fn ranked(subscribers: &[u32], counts: &[u32]) -> BTreeSet<(u32, usize, u32)> {
    let mut order = subscribers.to_vec();
    order.sort_by_key(|&member| counts[member as usize]);
    let places = order.into_iter().enumerate();
    places.map(|(place, member)| (counts[member as usize], place, member)).collect()
}

/// Moves one topic's partitions from heavy subscribers to light ones. Says whether any moved.
fn level(owners: &mut [u32], subscribers: &[u32], counts: &mut [u32]) -> bool {
    let mut held = vec![Vec::new(); counts.len()];
    for (partition, &owner) in owners.iter().enumerate() {
        held[owner as usize].push(partition);
    }
    let mut ranking = ranked(subscribers, counts);
    let mut changed = false;
    while let Some((most, place, heavy)) = ranking.pop_last() {
        let Some(partition) = held[heavy as usize].pop() else { continue };
        let lightest = ranking.pop_first().filter(|&(fewest, ..)| most >= fewest + 2);
        let Some((fewest, light_place, light)) = lightest else { break };
        owners[partition] = light;
        held[light as usize].push(partition);
        counts[heavy as usize] -= 1;
        counts[light as usize] += 1;
        ranking.extend([(most - 1, place, heavy), (fewest + 1, light_place, light)]);
        changed = true;
    }
    changed
}
