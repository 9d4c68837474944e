//! A Deployment sizes one ReplicaSet for each revision, and each of those keeps its pods.

use std::cmp::Reverse;

use rollcast_engine::Stream;

use super::members::Change;
use crate::catalog::{RevisionId, Template};
use crate::config::Amount;
use crate::ids::{PodId, Slot};
use crate::message::Update;
use crate::pod::{Phase, Pod};

const DEFAULT_AMOUNT: Amount = Amount::Percent(25);

/// A Deployment's ReplicaSets, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReplicaSets {
    all: Vec<ReplicaSet>,
    /// The replica count that they were last sized for, and that count with its surge.
    sized_for: (usize, usize),
}

#[derive(Clone, Copy, Debug)]
struct ReplicaSet {
    revision: RevisionId,
    size: usize,
    available: usize,
}

/// What a Deployment's object asks for.
pub(super) struct Goal {
    pub(super) replicas: u32,
    pub(super) revision: RevisionId,
    pub(super) update: Update,
}

/// `members` come oldest first.
pub(super) fn changes<'a>(
    set: &Goal,
    replica_sets: &mut ReplicaSets,
    template: &Template,
    members: impl Iterator<Item = (PodId, &'a Pod)>,
    draws: Stream,
) -> Vec<Change> {
    // A terminating pod counts for nothing, so deleting it frees its place at once.
    let mut pods: Vec<_> = members.filter(|(_, pod)| !pod.terminating).collect();
    let (surge, unavailable) = limits(template, set.replicas);
    let (replicas, most) = (set.replicas as usize, (set.replicas as usize).saturating_add(surge));
    replica_sets.count(set, &pods);
    if set.update != Update::Rolling {
        replica_sets.replace_lost(set.revision, replicas, &pods);
    } else {
        if replica_sets.sized_for.0 != replicas {
            replica_sets.scale(set.revision, replicas, most);
        }
        // The next step waits until the ReplicaSets have their pods.
        if replica_sets.all.iter().all(|each| each.size == count_of(each.revision, &pods)) {
            replica_sets.roll(set.revision, replicas, most, replicas.saturating_sub(unavailable));
        }
    }
    replica_sets.sized_for = (replicas, most);

    let mut changes = Vec::new();
    for &ReplicaSet { revision, size, .. } in replica_sets.all.iter().rev() {
        let own = count_of(revision, &pods);
        if own < size {
            let holds_slot = |pod: &Pod| pod.revision == revision || set.update != Update::Rolling;
            let mut taken = vec![false; size + pods.len()];
            for (_, pod) in pods.iter().filter(|(_, pod)| holds_slot(pod)) {
                if let Some(taken) = taken.get_mut(pod.slot.0 as usize) {
                    *taken = true;
                }
            }
            let free = (0..).zip(taken).filter(|&(_, taken)| !taken).take(size - own);
            changes.extend(free.map(|(slot, _)| Change::Create(Slot(slot), revision)));
        } else if own > size {
            // The least advanced pods go first, and then the youngest.
            pods.sort_by_cached_key(|(_, pod)| {
                let is_scheduled = pod.phase != Phase::Scheduling;
                let progress = (is_scheduled, pod.ready, pod.available, Reverse(pod.created));
                (pod.revision != revision, progress, draws.at(pod.slot.0.into(), 0))
            });
            changes.extend(pods[..own - size].iter().map(|&(id, _)| Change::Delete(id)));
        }
    }
    changes
}

impl ReplicaSets {
    pub(super) fn new(revision: RevisionId, replicas: u32, template: &Template) -> Self {
        let (size, (surge, _)) = (replicas as usize, limits(template, replicas));
        let all = vec![ReplicaSet { revision, size, available: 0 }];
        Self { all, sized_for: (size, size.saturating_add(surge)) }
    }

    /// Takes stock, and adds the ReplicaSets of a new template and of adopted pods.
    fn count(&mut self, set: &Goal, pods: &[(PodId, &Pod)]) {
        self.all.iter_mut().for_each(|replica_set| replica_set.available = 0);
        for (_, pod) in pods {
            self.of(pod.revision).available += usize::from(pod.available);
        }
        self.of(set.revision);
    }

    fn of(&mut self, revision: RevisionId) -> &mut ReplicaSet {
        let known = self.all.iter().position(|replica_set| replica_set.revision == revision);
        let index = known.unwrap_or_else(|| {
            self.all.push(ReplicaSet { revision, size: 0, available: 0 });
            self.all.len() - 1
        });
        &mut self.all[index]
    }

    fn total(&self) -> usize {
        self.all.iter().map(|replica_set| replica_set.size).sum()
    }

    /// With nothing rolling, whatever is gone comes back on the newest revision.
    fn replace_lost(&mut self, newest: RevisionId, replicas: usize, pods: &[(PodId, &Pod)]) {
        let own = |revision| count_of(revision, pods);
        let mut room = replicas - own(newest).min(replicas);
        for old in self.all.iter_mut().rev().filter(|old| old.revision != newest) {
            old.size = own(old.revision).min(room);
            room -= old.size;
        }
        self.of(newest).size = own(newest).min(replicas) + room;
    }

    /// One step of a rolling update: grow the new set, or else shrink the old ones.
    fn roll(&mut self, newest: RevisionId, replicas: usize, most: usize, least_available: usize) {
        let total = self.total();
        let new = self.of(newest);
        let grown = (new.size + most.saturating_sub(total)).min(replicas);
        if std::mem::replace(&mut new.size, grown) != grown {
            return;
        }
        let starting = new.size.saturating_sub(new.available);
        let mut spare = total.saturating_sub(least_available + starting);
        if spare == 0 {
            return;
        }
        let available: usize = self.all.iter().map(|replica_set| replica_set.available).sum();
        let mut spare_available = available.saturating_sub(least_available);
        for old in self.all.iter_mut().filter(|old| old.revision != newest) {
            let unhealthy = old.size.saturating_sub(old.available).min(spare);
            (old.size, spare) = (old.size - unhealthy, spare - unhealthy);
        }
        for old in self.all.iter_mut().filter(|old| old.revision != newest) {
            let shed = old.size.min(spare_available);
            (old.size, spare_available) = (old.size - shed, spare_available - shed);
        }
    }

    /// A new replica count is shared out among the revisions that have pods, by their sizes.
    fn scale(&mut self, newest: RevisionId, replicas: usize, most: usize) {
        let mut active: Vec<usize> =
            (0..self.all.len()).filter(|&n| self.all[n].size > 0).collect();
        match active[..] {
            [] => return self.of(newest).size = replicas,
            [only] => return self.all[only].size = replicas,
            _ => {}
        }
        let allowed = if replicas == 0 { 0 } else { most };
        let mut left = allowed as i64 - self.total() as i64;
        let grows = left > 0;
        if grows {
            active.reverse();
        }
        active.sort_by_key(|&index| Reverse(self.all[index].size));
        for &index in &active {
            let size = self.all[index].size as i64;
            let scaled = (size as f64 * allowed as f64 / self.sized_for.1.max(1) as f64).round();
            let share = if grows {
                (scaled as i64 - size).min(left)
            } else {
                (scaled as i64 - size).max(left)
            };
            let share = if left == 0 { 0 } else { share };
            (self.all[index].size, left) = ((size + share) as usize, left - share);
        }
        let largest = &mut self.all[active[0]].size;
        *largest = largest.saturating_add_signed(left as isize);
    }
}

fn count_of(revision: RevisionId, pods: &[(PodId, &Pod)]) -> usize {
    pods.iter().filter(|(_, pod)| pod.revision == revision).count()
}

/// How many pods may be extra, and how many unavailable.
fn limits(template: &Template, replicas: u32) -> (usize, usize) {
    // No more than one new pod for each old one can ever be of use.
    let surge = template.max_surge.unwrap_or(DEFAULT_AMOUNT).rounded_up(replicas).min(replicas);
    let unavailable = template.max_unavailable.unwrap_or(DEFAULT_AMOUNT).rounded_down(replicas);
    (surge as usize, if surge == 0 { unavailable.max(1) } else { unavailable } as usize)
}
