//! The consumer groups of a run. There is one, unless `group.id` differs between processes.

use rollcast_engine::Time;

use super::{Cx, Group, GroupKey, Kafka};
use crate::coordinator::Coordinator;
use crate::log::Offsets;
use crate::protocol::MemberId;

impl Kafka {
    /// The group of this id. If it is new, it has `committed` on every partition.
    pub(super) fn group_named(
        &mut self,
        id: String,
        committed: Option<Time>,
        cx: &Cx<'_>,
    ) -> GroupKey {
        if let Some(known) = self.groups.ids().find(|&key| self.groups[key].id == id) {
            return known;
        }
        let (running, layout) = (cx.plan.running(), &self.demand.layout);
        let write = running.profile.write_latency;
        let coordinator =
            Coordinator::new(running.broker.clone(), write, layout.topics.clone(), !cx.every_tick);
        self.groups.push(Group {
            id,
            coordinator,
            offsets: Offsets::new(layout.topic_of.len(), committed),
        })
    }

    pub(super) fn coordinator_of(&self, member: MemberId) -> &Coordinator {
        &self.groups[self.members[member].group].coordinator
    }

    pub(super) fn coordinators(&self) -> impl Iterator<Item = &Coordinator> {
        self.groups.rows().iter().map(|group| &group.coordinator)
    }

    /// Partitions that `member` gives up stay served if another group reads them too.
    pub(super) fn pass_to_other_groups(
        &mut self,
        member: MemberId,
        partitions: &[u32],
        cx: &mut Cx<'_>,
    ) {
        if self.groups.len() == 1 {
            return;
        }
        let group = self.members[member].group;
        for &other in self.live.iter().filter(|&&other| self.members[other].group != group) {
            let mut shared = self.members[other].member.partitions().to_vec();
            shared.retain(|partition| partitions.binary_search(partition).is_ok());
            self.books.pass_on(cx.now, &shared, member, other, cx.ledger);
        }
    }
}
