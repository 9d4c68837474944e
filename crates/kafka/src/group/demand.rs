//! Which partitions the group is meant to read, and how much arrives on them.

use std::ops::Range;

use rollcast_kube::SpecId;
use rollcast_rollout::{Context, Model};

use crate::cluster::Extent;
use crate::operations::{Action, KafkaActions};
use crate::profile::Spec;
use crate::topics::{Layout, Topics};

pub(super) struct Demand {
    pub(super) layout: Layout,
    /// The spec whose topics apply: that of the current phase.
    pub(super) spec: SpecId,
    /// Whether each topic counts: from its first subscriber until the rollout has dropped it.
    pub(super) read: Vec<bool>,
}

impl Demand {
    pub(super) fn new(
        cx: &Context<'_, impl Model<Spec = Spec, World = Topics, Actions = KafkaActions>>,
    ) -> Self {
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

    /// The records a second on every partition. Unless `all` count, one that the group does not
    /// read has none.
    pub(super) fn rates(
        &self,
        all: bool,
        cx: &Context<'_, impl Model<Spec = Spec, World = Topics>>,
    ) -> Vec<f64> {
        let mut rates = vec![0.0; self.layout.topic_of.len()];
        // Which partitions are hot is drawn for each run, by the topic's place in the scenario.
        let shuffles = cx.draws.stream("hot partitions");
        for (place, &topic) in (0..).zip(&cx.world().listed) {
            let Range { start, end } = self.layout.topics[topic as usize];
            if all || self.read[topic as usize] {
                let shape = &cx.plan.spec(self.spec).shapes[topic as usize];
                shape.spread(
                    shuffles.at(place, 0),
                    cx.traffic,
                    &mut rates[start as usize..end as usize],
                );
            }
        }
        rates
    }

    /// Each topic's place among all partitions, for the brokers.
    pub(super) fn extents(
        &self,
        cx: &Context<'_, impl Model<Spec = Spec, World = Topics>>,
    ) -> Vec<Extent> {
        let Layout { topics, topic_of } = &self.layout;
        let extent = |(topic, partitions): (usize, &Range<u32>)| {
            let room = partitions.start
                ..topics.get(topic + 1).map_or(topic_of.len() as u32, |next| next.start);
            let is_even = cx.plan.specs().rows().iter().all(|spec| spec.shapes[topic].is_even());
            Extent { is_uniform: is_even && room == *partitions, room }
        };
        topics.iter().enumerate().map(extent).collect()
    }

    pub(super) fn topics_read(&self) -> impl Iterator<Item = (usize, Range<u32>)> + use<'_> {
        self.layout.topics.iter().cloned().enumerate().filter(|&(topic, _)| self.read[topic])
    }
}
