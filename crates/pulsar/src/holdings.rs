use rollcast_engine::{Id, Table};

use crate::bundles::BundleId;

/// Most brokers come to hold a few dozen bundles.
const FIRST_CAPACITY: usize = 64;

/// Who holds each bundle, and what each holder has. A bundle has at most one holder, and every
/// operation takes constant time.
pub(crate) struct Holdings<H> {
    /// The holder, and the bundle's place in its list.
    places: Table<BundleId, Option<(H, u32)>>,
    lists: Table<H, Vec<BundleId>>,
}

impl<H: Id + PartialEq> Holdings<H> {
    pub(crate) fn new() -> Self {
        Self { places: Table::default(), lists: Table::default() }
    }

    #[inline]
    pub(crate) fn holder(&self, bundle: BundleId) -> Option<H> {
        self.places.get(bundle).copied().flatten().map(|(holder, _)| holder)
    }

    #[inline]
    pub(crate) fn of(&self, holder: H) -> &[BundleId] {
        self.lists.get(holder).map_or(&[], Vec::as_slice)
    }

    /// Those who hold anything.
    pub(crate) fn holders(&self) -> impl Iterator<Item = H> {
        self.lists.iter().filter(|(_, list)| !list.is_empty()).map(|(holder, _)| holder)
    }

    /// Gives the bundle to `holder`, or to nobody. Returns who had it.
    pub(crate) fn set(&mut self, bundle: BundleId, holder: Option<H>) -> Option<H> {
        let previous = self.places.entry(bundle).take();
        if let Some((previous, place)) = previous {
            let list = &mut self.lists[previous];
            list.swap_remove(place as usize);
            if let Some(&moved) = list.get(place as usize) {
                self.places[moved] = Some((previous, place));
            }
        }
        if let Some(holder) = holder {
            let list = self.lists.entry(holder);
            if list.capacity() == 0 {
                list.reserve(FIRST_CAPACITY);
            }
            self.places[bundle] = Some((holder, list.len() as u32));
            list.push(bundle);
        }
        previous.map(|(previous, _)| previous)
    }

    /// Takes everything from `holder`.
    pub(crate) fn clear(&mut self, holder: H) -> Vec<BundleId> {
        let bundles = std::mem::take(self.lists.entry(holder));
        bundles.iter().for_each(|&bundle| self.places[bundle] = None);
        bundles
    }

    /// The holder of `parent` holds its `parts` instead.
    pub(crate) fn split(&mut self, parent: BundleId, parts: [BundleId; 2]) {
        let holder = self.set(parent, None);
        parts.into_iter().for_each(|part| _ = self.set(part, holder));
    }
}

#[cfg(test)]
mod tests {
    use rollcast_kube::ProcessId;

    use super::*;

    const A: ProcessId = ProcessId(0);
    const B: ProcessId = ProcessId(1);

    /// `A` holds bundles 0, 1 and 2.
    fn three() -> Holdings<ProcessId> {
        let mut holdings = Holdings::new();
        (0..3).for_each(|bundle| assert_eq!(holdings.set(BundleId(bundle), Some(A)), None));
        holdings
    }

    #[test]
    fn a_bundle_that_changes_hands_leaves_its_old_holders_list() {
        let mut holdings = three();
        assert_eq!(holdings.set(BundleId(0), Some(B)), Some(A));
        assert_eq!(holdings.set(BundleId(2), None), Some(A));

        assert_eq!([holdings.of(A), holdings.of(B)], [[BundleId(1)], [BundleId(0)]]);
        let holders = [0, 1, 2, 9].map(|bundle| holdings.holder(BundleId(bundle)));
        assert_eq!(holders, [Some(B), Some(A), None, None]);
    }

    #[test]
    fn a_cleared_holder_is_a_holder_no_more() {
        let mut holdings = three();
        holdings.set(BundleId(3), Some(B));
        assert_eq!(holdings.clear(A), [0, 1, 2].map(BundleId));

        assert_eq!(holdings.holders().collect::<Vec<_>>(), [B]);
        assert_eq!(holdings.holder(BundleId(1)), None);
    }

    #[test]
    fn the_parts_of_a_split_bundle_stay_with_its_holder() {
        let mut holdings = three();
        holdings.split(BundleId(2), [BundleId(3), BundleId(4)]);
        assert_eq!(holdings.of(A), [0, 1, 3, 4].map(BundleId));
    }
}
