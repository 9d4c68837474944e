//! A StatefulSet keeps one pod for each ordinal, and replaces them from the highest down.

use rollcast_engine::Table;

use super::members::{Change, Members};
use super::set::Set;
use crate::catalog::Template;
use crate::config::PodManagement;
use crate::ids::{PodId, Slot};
use crate::message::Update;
use crate::pod::Pod;

/// `unavailable` are the ordinals of those `members` that are not available.
pub(super) fn changes(
    set: &Set,
    template: &Template,
    (members, pods): (&Members, &Table<PodId, Pod>),
    unavailable: impl Iterator<Item = Slot> + Clone,
) -> Vec<Change> {
    let ordered = template.pod_management == PodManagement::OrderedReady;
    let partition = if set.update == Update::Rolling { set.partition } else { 0 };
    let vacancies = members.vacancies(set.replicas);
    let unavailable = unavailable.filter(|slot| slot.0 < set.replicas);

    let mut changes = Vec::new();
    if vacancies.len() > 0 {
        // With no `rollingUpdate` block, the count of old pods stands in for the partition.
        let created_old_below = match set.update {
            Update::Rolling if partition == 0 && !template.has_rolling_update_block => {
                let is_current =
                    |pod: &Pod| pod.revision == set.settled_revision && !pod.terminating;
                members.all.iter().filter(|&&(_, pod)| is_current(&pods[pod])).count() as u32
            }
            _ => partition,
        };
        let has_its_turn = |slot: &Slot| !ordered || unavailable.clone().all(|other| other > *slot);
        let due = vacancies.clone().take(if ordered { 1 } else { usize::MAX }).filter(has_its_turn);
        changes.extend(due.map(|slot| {
            let is_old = slot.0 < created_old_below;
            Change::Create(slot, if is_old { set.settled_revision } else { set.revision })
        }));
    }
    let missing = vacancies.len() + unavailable.clone().count();
    if ordered && missing > 0 {
        return changes;
    }

    for &(_, pod) in members.all.iter().rev().take_while(|(slot, _)| slot.0 >= set.replicas) {
        changes.extend((!pods[pod].terminating).then_some(Change::Delete(pod)));
        if ordered {
            return changes;
        }
    }

    if set.update == Update::Rolling {
        let highest_first = members.old.iter().rev().take_while(|(slot, _)| slot.0 >= partition);
        let doomed =
            highest_first.filter(|&&(slot, pod)| slot.0 < set.replicas && !pods[pod].terminating);
        let (most, floor) = match template.max_unavailable {
            Some(most) => {
                ((most.rounded_down(set.replicas).max(1) as usize).saturating_sub(missing), None)
            }
            // Only a pod above it holds up the next one.
            None => (1, unavailable.max().max(vacancies.clone().next_back())),
        };
        let due = doomed.take(most).filter(|&&(slot, _)| Some(slot) >= floor);
        changes.extend(due.map(|&(_, pod)| Change::Delete(pod)));
    }
    changes
}
