//! Which claims the sticky assignors honour.

use super::group::{Group, NOBODY};

/// Who may keep each partition.
pub(super) struct Claims {
    /// The claimant of the highest generation, unless there are two.
    pub(super) valid: Vec<u32>,
    /// Partitions that two members of the highest generation claim.
    pub(super) tied: Vec<u32>,
    /// Whether each member may have a claim that is not valid.
    pub(super) doubtful: Vec<bool>,
}

impl Claims {
    pub(super) fn settle(group: Group<'_>) -> Self {
        let mut valid = group.unowned();
        let mut ties = Vec::new();
        let generation = |member: u32| group.members[member as usize].generation;
        let mut doubtful = vec![false; group.members.len()];
        for member in group.everyone() {
            let claims = group.members[member as usize].claims;
            let mut claim = |partition: u32| {
                let holder = &mut valid[partition as usize];
                if *holder == NOBODY {
                    return *holder = member;
                }
                (doubtful[*holder as usize], doubtful[member as usize]) = (true, true);
                if generation(*holder) < generation(member) {
                    *holder = member;
                } else if generation(*holder) == generation(member) {
                    ties.push((partition, generation(member)));
                }
            };
            if group.live_claim_count(member) == claims.len() {
                claims.iter().for_each(|&partition| claim(partition));
            } else {
                group.live_claims(member).for_each(claim);
                doubtful[member as usize] = true;
            }
        }
        ties.retain(|&(partition, tied_at)| generation(valid[partition as usize]) == tied_at);
        let tied: Vec<u32> = ties.into_iter().map(|(partition, _)| partition).collect();
        for &partition in &tied {
            valid[partition as usize] = NOBODY;
        }
        Self { valid, tied, doubtful }
    }
}
