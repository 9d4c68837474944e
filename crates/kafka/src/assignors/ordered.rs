//! The assignors that ignore ownership and go by the order of members.

use super::assignment::Assignment;
use super::group::Group;

/// Static members by instance id, then dynamic members by member id.
fn instance_order(group: Group<'_>) -> Vec<u32> {
    let mut order: Vec<u32> = group.everyone().collect();
    order.sort_by_key(|&member| {
        let instance = group.members[member as usize].instance;
        (instance.is_none(), instance)
    });
    order
}

pub(super) fn range(group: Group<'_>) -> Assignment {
    let subscribers = group.subscribers(instance_order(group));
    let runs = group.topics.iter().zip(&subscribers).flat_map(|(topic, subscribers)| {
        let (size, count) = (topic.end - topic.start, subscribers.len().max(1) as u32);
        let (least, extra) = (size / count, size % count);
        let start = move |place: u32| topic.start + place * least + place.min(extra);
        (0..).zip(subscribers).map(move |(place, &member)| (member, start(place)..start(place + 1)))
    });
    Assignment::from_runs(group.members.len(), runs)
}

pub(super) fn round_robin(group: Group<'_>) -> Assignment {
    let mut owners = group.unowned();
    let ring = instance_order(group);
    let mut cursor = 0;
    for (topic, partitions) in (0..).zip(group.topics) {
        let turns = (cursor..ring.len()).chain(0..cursor);
        let turns: Vec<usize> = turns.filter(|&at| group.subscribes(ring[at], topic)).collect();
        for (partition, &at) in partitions.clone().zip(turns.iter().cycle()) {
            owners[partition as usize] = ring[at];
            cursor = at + 1;
        }
    }
    Assignment::from_owners(&owners, group.members.len())
}
