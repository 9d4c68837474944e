//! What an assignor returns.

use std::ops::Range;

use super::group::NOBODY;

/// The partitions of each member. A sticky assignor lists only those whose partitions change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assignment {
    partitions: Vec<u32>,
    /// Where those of each member lie.
    shares: Vec<Option<Range<u32>>>,
}

impl Assignment {
    /// `runs` are partitions in ascending order, each run with its owner.
    pub(super) fn from_runs(
        members: usize,
        runs: impl Iterator<Item = (u32, Range<u32>)> + Clone,
    ) -> Self {
        let mut sizes = vec![0; members];
        runs.clone().for_each(|(owner, run)| sizes[owner as usize] += run.end - run.start);
        let mut total = 0;
        let empty_share = |size| {
            total += size;
            Some(total - size..total - size)
        };
        let mut shares: Vec<_> = sizes.into_iter().map(empty_share).collect();
        let mut partitions = vec![0; total as usize];
        runs.for_each(|(owner, run)| {
            let Some(share) = &mut shares[owner as usize] else { return };
            let room = &mut partitions[share.end as usize..][..run.len()];
            share.end += run.end - run.start;
            room.iter_mut().zip(run).for_each(|(place, partition)| *place = partition);
        });
        Self { partitions, shares }
    }

    pub(super) fn from_owners(owners: &[u32], members: usize) -> Self {
        let owned = (0..).zip(owners).filter(|&(_, &owner)| owner != NOBODY);
        Self::from_runs(members, owned.map(|(at, &owner)| (owner, at..at + 1)))
    }

    /// Every member keeps its claims, but for those that are `changed`. Each of these gets what it
    /// `keeps`, and its part of `gains`, which are members with partitions.
    pub(super) fn from_changes<Kept: Iterator<Item = u32>>(
        changed: &[bool],
        keeps: impl Fn(u32) -> Kept,
        mut gains: Vec<(u32, u32)>,
    ) -> Self {
        gains.sort_unstable();
        let (mut gains, mut partitions) = (gains.into_iter().peekable(), Vec::with_capacity(64));
        let mut shares = vec![None; changed.len()];
        for (member, _) in (0..).zip(changed).filter(|&(_, &is_changed)| is_changed) {
            let start = partitions.len();
            partitions.extend(keeps(member));
            while let Some((_, partition)) = gains.next_if(|&(owner, _)| owner == member) {
                partitions.push(partition);
            }
            partitions[start..].sort_unstable();
            shares[member as usize] = Some(start as u32..partitions.len() as u32);
        }
        Self { partitions, shares }
    }

    /// The partitions of the member at this place in the group, ascending. `None` if they are
    /// exactly its claims.
    #[inline]
    pub fn of(&self, member: usize) -> Option<&[u32]> {
        let share = self.shares[member].as_ref()?;
        Some(&self.partitions[share.start as usize..share.end as usize])
    }
}
