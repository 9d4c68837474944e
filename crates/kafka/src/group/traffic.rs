//! Which partitions the group is meant to read, and how much arrives on them.

use std::ops::Range;

use rollcast_kube::SpecId;
use rollcast_ledger::timeline::Subject;
use rollcast_rollout::Action;

use super::{Cx, Kafka};
use crate::member::Input;
use crate::protocol::MemberId;
use crate::topics::Layout;

pub(super) struct Demand {
    pub(super) layout: Layout,
    /// The spec whose topics apply: that of the current phase.
    spec: SpecId,
    /// Whether each topic counts: from its first subscriber until the rollout has dropped it.
    read: Vec<bool>,
}

impl Demand {
    pub(super) fn new(cx: &Cx<'_>) -> Self {
        let shapes = &cx.plan.running().shapes;
        let mut largest = vec![0; shapes.len()];
        for spec in cx.plan.specs().rows() {
            for (room, shape) in largest.iter_mut().zip(&spec.shapes) {
                *room = shape.partitions.max(*room);
            }
        }
        for action in cx.plan.workload_actions() {
            if let Action::AddPartitions { topic, partitions } = action
                && let Ok(topic) = cx.world().find("", topic)
            {
                largest[topic as usize] = largest[topic as usize].max(*partitions);
            }
        }
        let mut read = vec![false; shapes.len()];
        for (_, pod) in cx.pods.live() {
            cx.plan
                .spec(pod.spec)
                .profile
                .topics
                .iter()
                .for_each(|&topic| read[topic as usize] = true);
        }
        Self { layout: Layout::new(shapes, &largest), spec: SpecId(0), read }
    }

    /// The records a second on every partition. One that the group does not read has none.
    pub(super) fn rates(&self, cx: &Cx<'_>) -> Vec<f64> {
        let mut rates = vec![0.0; self.layout.topic_of.len()];
        for (topic, Range { start, end }) in self.topics_read() {
            let shape = &cx.plan.spec(self.spec).shapes[topic];
            shape.spread(
                &cx.world().names[topic],
                cx.traffic,
                &mut rates[start as usize..end as usize],
            );
        }
        rates
    }

    pub(super) fn topics_read(&self) -> impl Iterator<Item = (usize, Range<u32>)> + use<'_> {
        self.layout.topics.iter().cloned().enumerate().filter(|&(topic, _)| self.read[topic])
    }
}

impl Kafka {
    /// Enters a partition in the books.
    pub(super) fn count_partition(
        &mut self,
        partition: u32,
        holder: Option<MemberId>,
        cx: &mut Cx<'_>,
    ) {
        let (topics, topic) = (cx.world(), self.log.topic(partition));
        let name = || format!("{}-{}", topics.names[topic as usize], self.log.number(partition));
        let owner = holder.map(|member| cx.owner(self.members[member].process));
        let unit = cx.ledger.add_unit(
            cx.now,
            self.outages.group(topic),
            self.log.rate(partition),
            owner,
            name,
        );
        self.outages.add(cx.now, partition, unit, holder, cx.ledger);
    }

    pub(super) fn apply_rates(&mut self, cx: &mut Cx<'_>) {
        let rates = self.demand.rates(cx);
        for (partition, &rate) in (0..).zip(&rates) {
            if let Some(unit) = self.outages.unit(partition) {
                cx.ledger.set_rate(cx.now, unit, rate);
            }
        }
        self.log.set_rates(cx.now, rates);
        for member in self.live.clone() {
            self.tell(member, Input::TrafficChanged, cx);
        }
    }

    /// A phase begins, with the topics of `spec`.
    pub(super) fn aim_at(&mut self, spec: SpecId, cx: &mut Cx<'_>) {
        let before = &cx.plan.spec(std::mem::replace(&mut self.demand.spec, spec)).shapes;
        let shapes = &cx.plan.spec(spec).shapes;
        let counts: Vec<_> =
            (0..).zip(shapes).map(|(topic, shape)| (topic, shape.partitions)).collect();
        if shapes != before && !self.grow(&counts, cx) {
            self.apply_rates(cx);
        }
    }

    /// Raises topics to these partition counts, and says whether any had fewer.
    pub(super) fn grow(&mut self, counts: &[(u32, u32)], cx: &mut Cx<'_>) -> bool {
        let (topics, mut grew, mut added) = (cx.world(), false, Vec::new());
        for &(topic, count) in counts {
            let partitions = &mut self.demand.layout.topics[topic as usize];
            let new = partitions.end..partitions.start + count;
            if !new.is_empty() {
                (partitions.end, grew) = (new.end, true);
                added.extend(new.filter(|_| self.demand.read[topic as usize]));
                cx.note(Subject::Cluster, || {
                    format!("{} grows to {count} partitions", topics.names[topic as usize])
                });
            }
        }
        if grew {
            for &partition in &added {
                self.log.start_afresh(cx.now, partition, None);
                self.count_partition(partition, None, cx);
            }
            self.apply_rates(cx);
            let phase = self.luck.at(
                u64::MAX,
                self.demand.layout.topics.iter().map(|topic| topic.len() as u64).sum(),
            );
            self.coordinator.grow(cx.now, self.demand.layout.topics.clone(), phase);
            self.evidence.grew_at = Some(cx.now);
        }
        grew
    }

    /// A new member subscribes to these topics.
    pub(super) fn take_up(&mut self, topics: &[u32], cx: &mut Cx<'_>) {
        let mut changed = false;
        for &topic in topics {
            if !std::mem::replace(&mut self.demand.read[topic as usize], true) {
                changed = true;
                for partition in self.demand.layout.topics[topic as usize].clone() {
                    self.log.start_afresh(cx.now, partition, Some(cx.now));
                    self.count_partition(partition, None, cx);
                }
            }
        }
        if changed {
            self.apply_rates(cx);
        }
    }

    /// A subscriber of these topics has ended. It may have been the last of one that is dropped.
    pub(super) fn let_go(&mut self, topics: &[u32], cx: &mut Cx<'_>) {
        let target = &cx.plan.spec(self.demand.spec).profile;
        let mut changed = false;
        for &topic in topics.iter().filter(|&&topic| !target.subscribes(topic)) {
            let subscribes = |&member: &MemberId| {
                cx.spec(self.members[member].process).profile.subscribes(topic)
            };
            if cx.plan.running().profile.subscribes(topic) && !self.live.iter().any(subscribes) {
                (self.demand.read[topic as usize], changed) = (false, true);
                for partition in self.demand.layout.topics[topic as usize].clone() {
                    self.log.start_afresh(cx.now, partition, Some(cx.now));
                    self.outages.retire(cx.now, partition, cx.ledger);
                }
            }
        }
        if changed {
            self.apply_rates(cx);
        }
    }
}
