//! The pods that a controller's selector matches, indexed so that it need not look at them all.

use rollcast_engine::Table;

use crate::catalog::RevisionId;
use crate::ids::{PodId, Slot};
use crate::pod::Pod;

/// What a controller asks for.
pub(super) enum Change {
    Create(Slot, RevisionId),
    Delete(PodId),
}

#[derive(Default)]
pub(crate) struct Members {
    /// In order of their ordinals, as is `old`.
    pub(crate) all: Vec<(Slot, PodId)>,
    /// Those on another revision than the controller's.
    pub(crate) old: Vec<(Slot, PodId)>,
}

impl Members {
    pub(crate) fn add(&mut self, member: (Slot, PodId), is_old: bool) {
        for list in [&mut self.all].into_iter().chain(is_old.then_some(&mut self.old)) {
            list.insert(list.partition_point(|&other| other < member), member);
        }
    }

    pub(crate) fn remove(&mut self, member: (Slot, PodId)) {
        for list in [&mut self.all, &mut self.old] {
            if let Ok(place) = list.binary_search(&member) {
                list.remove(place);
            }
        }
    }

    /// The controller has another revision from now on.
    pub(super) fn aim_at(&mut self, revision: RevisionId, pods: &Table<PodId, Pod>) {
        self.old.clone_from(&self.all);
        self.old.retain(|&(_, pod)| pods[pod].revision != revision);
    }

    /// The ordinals below `end` that have no pod, ascending. No two pods may share an ordinal.
    pub(super) fn vacancies(
        &self,
        end: u32,
    ) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator + Clone {
        let filled = &self.all[..self.all.partition_point(|&(slot, _)| slot.0 < end)];
        // Below the pod at place `n` there are `ordinal - n` vacancies, which only grows.
        (0..end - filled.len() as u32).map(move |nth| {
            let (mut low, mut high) = (0, filled.len() as u32);
            while low < high {
                let middle = low.midpoint(high);
                let (Slot(ordinal), _) = filled[middle as usize];
                (low, high) =
                    if ordinal - middle <= nth { (middle + 1, high) } else { (low, middle) };
            }
            Slot(nth + low)
        })
    }
}
