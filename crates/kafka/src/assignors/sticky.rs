//! The client's two sticky assignors, and their algorithm for equal subscriptions.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::assignment::Assignment;
use super::claims::Claims;
use super::group::{Group, NOBODY};
use super::sticky_mixed;

pub(super) fn eager(group: Group<'_>) -> Assignment {
    let claims = Claims::settle(group);
    match group.shared_topics() {
        Some(topics) => balance_equal(group, topics, claims, false),
        None => {
            Assignment::from_owners(&sticky_mixed::balance(group, &claims), group.members.len())
        }
    }
}

/// The eager result, less each partition that another member must first give up.
pub(super) fn cooperative(group: Group<'_>) -> Assignment {
    let claims = Claims::settle(group);
    let Some(topics) = group.shared_topics() else {
        let owners = withhold_claimed(group, sticky_mixed::balance(group, &claims));
        return Assignment::from_owners(&owners, group.members.len());
    };
    balance_equal(group, topics, claims, true)
}

/// With differing subscriptions even a stale claim counts, unless the receiver has one too.
fn withhold_claimed(group: Group<'_>, mut owners: Vec<u32>) -> Vec<u32> {
    for partition in group.members.iter().flat_map(|member| member.claims) {
        let owner = &mut owners[*partition as usize];
        let receiver = group.members.get(*owner as usize);
        if receiver.is_some_and(|receiver| receiver.claims.binary_search(partition).is_err()) {
            *owner = NOBODY;
        }
    }
    owners
}

/// If it `withholds`, nobody gets a partition that another member holds, or that two claim.
fn balance_equal(group: Group<'_>, topics: &[u32], claims: Claims, withholds: bool) -> Assignment {
    let Claims { valid: mut keepers, mut tied, doubtful: mut changed } = claims;
    let (least, extra_slots) = group.even_share(topics);
    let claims_of = |member: u32| group.members[member as usize].claims;
    let (mut short, mut open, mut heavy) = (
        VecDeque::with_capacity(changed.len()),
        Vec::with_capacity(changed.len()),
        Vec::with_capacity(changed.len()),
    );
    for member in group.everyone() {
        let count = match changed[member as usize] {
            true => kept_by(member, group, &keepers).count(),
            false => claims_of(member).len(),
        };
        match count.cmp(&least) {
            Ordering::Less => short.push_back((member, least - count)),
            Ordering::Equal => open.push(member),
            Ordering::Greater => heavy.push((group.hash_rank(member), count)),
        }
    }

    // The extra slots go to the first of those who could fill one, in hash order.
    heavy.sort_unstable();
    let (mut dropped, mut kept) = (Vec::with_capacity(2 * least), Vec::with_capacity(2 * least));
    for (place, &((_, member), count)) in heavy.iter().enumerate() {
        let quota = least + usize::from(place < extra_slots);
        open.extend((quota == least).then_some(member));
        if count > quota {
            kept.clear();
            kept.extend(kept_by(member, group, &keepers));
            if topics.len() > 1 {
                kept.sort_by_key(|&at| at - group.partitions(group.topic_of(at)).start);
            }
            dropped.extend(kept[quota..].iter().map(|&partition| (partition, member)));
            changed[member as usize] = true;
        }
    }
    dropped.iter().for_each(|&(partition, _)| keepers[partition as usize] = NOBODY);

    open.sort();
    dropped.sort_unstable();
    tied.sort_unstable();
    let vacant = group.vacant(topics, &keepers, NOBODY);
    let (mut open, mut gains) = (VecDeque::from(open), Vec::with_capacity(vacant.len()));
    for partition in vacant {
        let member = match short.pop_front() {
            Some((member, 1)) => {
                open.push_back(member);
                member
            }
            Some((member, missing)) => {
                short.push_back((member, missing - 1));
                member
            }
            None => open.pop_front().expect("the extra slots are fewer than the members"),
        };
        let holder =
            dropped.binary_search_by_key(&partition, |&(at, _)| at).map(|at| dropped[at].1);
        let is_contested =
            holder.is_ok_and(|holder| holder != member) || tied.binary_search(&partition).is_ok();
        if !(withholds && is_contested) {
            gains.push((member, partition));
            changed[member as usize] = true;
        }
    }
    Assignment::from_changes(&changed, |member| kept_by(member, group, &keepers), gains)
}

fn kept_by(member: u32, group: Group<'_>, keepers: &[u32]) -> impl Iterator<Item = u32> {
    let claims = group.members[member as usize].claims.iter().copied();
    claims.filter(move |&partition| keepers[partition as usize] == member)
}
