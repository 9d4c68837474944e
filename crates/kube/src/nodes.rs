//! Which pods share a node.

use rollcast_engine::{Draw, define_id};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ids::Slot;

define_id!(
    /// A node, named `node-0` and so on. The node that replaces it takes over its id.
    pub NodeId
);

/// The nodes that the pods of all tiers share. Each tier spreads evenly over the zones, and then
/// over their nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nodes {
    /// How many there are. They are named `node-0` and so on.
    pub count: u32,
    /// How many zones they stand in. Node N is in zone N modulo this. Default: 1.
    #[serde(default = "one")]
    pub zones: u32,
}

fn one() -> u32 {
    1
}

impl Nodes {
    /// The zone of any pod in `slot`. Its volume keeps it there.
    pub fn zone_of(self, slot: Slot) -> u32 {
        slot.0 % self.count % self.zones
    }

    /// The node of the pod in `slot`. `tier` is one draw for the whole tier, which decides whose
    /// neighbours its pods are.
    pub fn node_of(self, slot: Slot, tier: Draw) -> NodeId {
        let zone = self.zone_of(slot);
        let in_zone = (self.count - zone).div_ceil(self.zones);
        let first = tier.fork(zone.into()).below(in_zone as usize) as u32;
        NodeId(zone + (first + slot.0 % self.count / self.zones) % in_zone * self.zones)
    }

    /// The node that `name` stands for.
    pub fn named(self, name: &str) -> Option<NodeId> {
        name.strip_prefix("node-")?.parse().ok().filter(|&node| node < self.count).map(NodeId)
    }
}

#[cfg(test)]
mod tests {
    use rollcast_engine::Draws;

    use super::*;

    #[test]
    fn a_tier_fills_every_node_once_before_any_twice_and_each_pod_stays_in_its_zone() {
        for (count, zones) in [(6, 3), (7, 3), (4, 1), (3, 3)] {
            let nodes = Nodes { count, zones };
            let tier = Draws::new(1, count.into()).stream("nodes").at(0, 0);
            let mut taken: Vec<u32> = (0..count).map(|n| nodes.node_of(Slot(n), tier).0).collect();
            assert!((0..count).all(|n| taken[n as usize] % zones == nodes.zone_of(Slot(n))));
            taken.sort_unstable();
            assert_eq!(taken, (0..count).collect::<Vec<_>>());
        }
    }
}
