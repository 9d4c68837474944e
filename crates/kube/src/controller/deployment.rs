use rollcast_engine::Stream;

use super::{Change, Members, Set, Update};
use crate::{Amount, Slot, Template};

const DEFAULT_AMOUNT: Amount = Amount::Percent(25);

pub(super) fn changes(
    set: &Set,
    template: &Template,
    members: &Members<'_>,
    luck: Stream,
) -> Vec<Change> {
    // A terminating pod counts as neither, so deleting it frees its place at once.
    let (mut new, mut old): (Vec<_>, Vec<_>) = members
        .iter()
        .copied()
        .filter(|(_, pod)| !pod.terminating)
        .partition(|(_, pod)| pod.revision == set.revision);
    let replicas = set.replicas as usize;
    let (surge, unavailable) = match set.update {
        Update::Rolling => limits(template, set.replicas),
        Update::OnDelete | Update::Recreate => (0, 0),
    };

    let room = replicas.saturating_add(surge).saturating_sub(old.len() + new.len());
    let mut taken = vec![false; replicas];
    for (_, pod) in &new {
        if let Some(taken) = taken.get_mut(pod.slot.0 as usize) {
            *taken = true;
        }
    }
    let mut free: Vec<u32> = (0..set.replicas).filter(|&slot| !taken[slot as usize]).collect();
    if set.update != Update::Rolling {
        free.retain(|&slot| old.iter().all(|(_, pod)| pod.slot.0 != slot));
    }
    let mut changes: Vec<Change> = free
        .into_iter()
        .take(room.min(replicas.saturating_sub(new.len())))
        .map(|slot| Change::Create(Slot(slot), set.revision))
        .collect();

    let available_new = new.iter().filter(|(_, pod)| pod.available).count();
    let spare_old =
        (old.len() + available_new).saturating_sub(replicas.saturating_sub(unavailable));
    let spare_new = new.len().saturating_sub(replicas);
    for (pods, spare) in [(&mut old, spare_old), (&mut new, spare_new)] {
        if spare > 0 {
            pods.sort_by_cached_key(|(_, pod)| (pod.available, luck.at(pod.slot.0.into(), 0)));
            changes.extend(pods.iter().take(spare).map(|&(id, _)| Change::Delete(id)));
        }
    }
    changes
}

/// How many pods may be extra, and how many unavailable.
fn limits(template: &Template, replicas: u32) -> (usize, usize) {
    let surge = template.max_surge.unwrap_or(DEFAULT_AMOUNT).rounded_up(replicas);
    let unavailable = template.max_unavailable.unwrap_or(DEFAULT_AMOUNT).rounded_down(replicas);
    (surge as usize, if surge == 0 { unavailable.max(1) } else { unavailable } as usize)
}
