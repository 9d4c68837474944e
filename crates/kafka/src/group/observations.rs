//! What is seen of the group: by the timeline, the findings and an autoscaler.

use rollcast_engine::{Span, Time};
use rollcast_ledger::Trigger;
use rollcast_ledger::timeline::Subject;
use rollcast_rollout::Lag;

use super::link::Reach;
use super::{Cx, GroupKey, Kafka, Resident, narration};
use crate::coordinator::{Awaited, Coordinator, Reason, Removal};
use crate::findings::{Expiry, LagSource, Occupancy};
use crate::member::{HoldUp, Member};
use crate::protocol::MemberId;

impl Kafka {
    pub(super) fn see_removal(
        &mut self,
        member: MemberId,
        removal: Removal,
        silence: Span,
        cx: &mut Cx<'_>,
    ) {
        let Resident { member: removed, process, .. } = &self.members[member];
        let row = &mut self.processes[*process];
        let kept = row.left_behind.extract_if(.., |(owner, _)| *owner == member).next();
        let partitions = kept.map(|(_, partitions)| partitions).unwrap_or_default();
        let expired = matches!(removal, Removal::Expired | Removal::Late);
        let waited = self.books.free(cx.now, &partitions, member, expired, cx.ledger);
        cx.note_of(*process, || narration::removal(removal, silence));
        if expired && (removed.has_ended() || removed.has_closed()) {
            let silent_since = Time::ZERO.max(cx.now - silence);
            // Its successor may have started, with its join still on the way.
            let is_back = removed.instance().is_some_and(|instance| {
                let mut others = self.live.iter().filter(|&&other| other != member);
                others.any(|&other| self.members[other].member.instance() == Some(instance))
            });
            let expiry = Expiry {
                process: *process,
                trigger: row.trigger.unwrap_or(Trigger::Crash),
                closed: removed.has_closed(),
                silent_since,
                idle: waited as f64 * (cx.now - silent_since).as_secs_f64(),
                returned: is_back.then(|| cx.now - silent_since),
            };
            self.evidence.see_expiry(expiry, removed.instance());
        }
    }

    pub(super) fn see_rebalance(&mut self, reason: Reason, cx: &mut Cx<'_>) {
        self.trigger = match reason {
            Reason::Joined(_) => Trigger::MemberJoin,
            Reason::Rejoined(_) => self.trigger,
            Reason::Removed(..) => Trigger::MemberLeave,
            Reason::TopicGrew => Trigger::TopicGrowth,
        };
        self.evidence.see_rebalance(cx.now);
        let pods = cx.pods;
        let name = |member: MemberId| pods.process_name(self.members[member].process);
        cx.note(Subject::Cluster, || narration::rebalance(reason, name));
    }

    pub(super) fn see_barrier(&mut self, group: GroupKey, last: Option<Awaited>, cx: &mut Cx<'_>) {
        let (pods, coordinator) = (cx.pods, &self.groups[group].coordinator);
        let name = |last: Awaited| pods.process_name(self.members[last.member].process);
        cx.note(Subject::Cluster, || narration::barrier(coordinator.generation(), last.map(name)));
        if let Some(Awaited { member, removal }) = last {
            let Resident { member, process, .. } = &self.members[member];
            let was_absent = match removal {
                // It came in place of a static member that was restarting.
                None => self.processes[*process].first_poll > self.evidence.rebalance_began,
                Some(Removal::Left) => false,
                Some(_) => member.is_gone(),
            };
            self.evidence.see_barrier(cx.now, *process, was_absent, self.books.down());
        }
        self.evidence.see_group_size(cx.now, coordinator.size());
    }

    pub(super) fn see_load(&mut self, member: MemberId, hold_up: Option<HoldUp>, cx: &Cx<'_>) {
        let is_overloaded = matches!(hold_up, Some(HoldUp::Overloaded(_)));
        if is_overloaded && self.coordinator_of(member).size() < self.evidence.founders {
            self.evidence.see_overload_in_smaller_group(self.occupancy(member, cx));
        }
    }

    pub(super) fn occupancy(&self, id: MemberId, cx: &Cx<'_>) -> Occupancy {
        let Resident { member, process, .. } = &self.members[id];
        Occupancy {
            process: *process,
            partitions: self
                .coordinator_of(id)
                .assignment(id)
                .map_or(0, |partitions| partitions.len()),
            rate: member.rate(&self.log),
            capacity: cx.spec(*process).profile.pace.capacity(),
        }
    }

    /// The records beyond the newest group's committed offsets, as KEDA counts them. It takes a
    /// partition with no offset for one record.
    pub(super) fn committed_lag(&mut self, cx: &mut Cx<'_>) -> Option<Lag> {
        if self.link.reach == Reach::Away {
            return None;
        }
        for member in self.live.clone() {
            self.drive(member, cx, Member::store_implied_commits);
        }
        self.pump(cx);
        let offsets = &self.groups.rows().last()?.offsets;
        let mut lag = Lag { records: 0.0, partitions: 0 };
        for partition in self.demand.topics_read().flat_map(|(_, partitions)| partitions) {
            let behind = |offset| self.log.records(partition, offset, cx.now);
            lag.records += offsets.get(partition).map_or(1.0, behind);
            lag.partitions += 1;
        }
        let (pods, target) = (cx.pods.live().count().max(1) as f64, cx.plan.autoscaler()?);
        let is_high = lag.records / pods > target.lag_per_pod * (1.0 + target.tolerance);
        self.evidence.see_lag(is_high.then(|| (self.lag_source(), lag.records / pods)));
        Some(lag)
    }

    fn lag_source(&self) -> LagSource {
        let members = || self.live.iter().map(|&id| &self.members[id].member);
        let is_in_step = |member: &Member| member.is_at_rest() && !member.is_behind();
        if members().any(Member::is_overloaded) {
            LagSource::Overload
        } else if self.books.down() == 0
            && self.coordinators().all(Coordinator::is_at_rest)
            && members().all(is_in_step)
        {
            LagSource::Commits
        } else {
            LagSource::Rebalance
        }
    }
}
