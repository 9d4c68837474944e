//! The controllers' turn, and what operators ask of them.

use rollcast_engine::{Id, Time};

use super::members::Change;
use super::set::Set;
use super::{deployment, stateful_set};
use crate::cluster::Cluster;
use crate::config::{Amount, Kind};
use crate::ids::{PodId, SetId, Slot};
use crate::message::{Command, Output, Update};
use crate::pod::Phase;

impl Cluster {
    /// The name that [`Command::Create`] gives, or gave, to a set.
    pub fn set_name(&self, set: SetId) -> String {
        match self.sets.get(set) {
            Some(set) => set.name.clone(),
            None => format!("{}-v{}", self.catalog.prefix, set.0 + 1),
        }
    }

    /// Whether the disruption budget allows the pod's eviction.
    pub fn may_evict(&self, pod: PodId) -> bool {
        let pod = &self.pods[pod];
        let set = &self.sets[pod.set];
        let budget = self.catalog.template(set.revision).budget;
        let needed = match (budget.min_available, budget.max_unavailable) {
            (Some(least), _) => least.rounded_up(set.replicas),
            (None, most) => set
                .replicas
                .saturating_sub(most.unwrap_or(Amount::Pods(1)).rounded_up(set.replicas)),
        };
        self.ready.len() as u32 >= needed.saturating_add(pod.ready.into())
    }

    /// Whether any pod is on its way up or down. One that runs but stays unready is not.
    pub fn is_changing(&self) -> bool {
        self.live().any(|(_, pod)| match pod.phase {
            Phase::Running => {
                pod.terminating || pod.process.is_some_and(|process| self.is_crash_looping(process))
            }
            Phase::Scheduling | Phase::BackOff => true,
            Phase::NodeLost => !pod.terminating,
            Phase::Gone => false,
        })
    }

    pub(crate) fn configure(&mut self, command: Command) {
        match command {
            Command::Apply(set, revision, update) => {
                (self.sets[set].revision, self.sets[set].update) = (revision, update);
                self.members[set].aim_at(revision, &self.pods);
            }
            Command::Partition(set, partition) => self.sets[set].partition = partition,
            Command::Scale(set, replicas) => self.sets[set].replicas = replicas,
            Command::Create(id, revision, replicas) => {
                let set = Set::new(self.set_name(id), revision, replicas, &self.catalog);
                if id.index() < self.sets.len() {
                    self.sets[id] = set;
                } else {
                    self.sets.push(set);
                }
                self.members.entry(id).aim_at(revision, &self.pods);
            }
            Command::Orphan(set) => self.sets[set].exists = false,
            Command::Delete(_) | Command::Evict(_) => {}
        }
    }

    pub(crate) fn reconcile(&mut self, now: Time, out: &mut Vec<Output>) {
        self.notice_available(now, out);
        for id in self.sets.ids() {
            if !self.sets[id].exists {
                continue;
            }
            let mut replica_sets = std::mem::take(&mut self.sets[id].replica_sets);
            let set = &self.sets[id];
            let template = self.catalog.template(set.revision);
            let (kind, members) = (template.kind, &self.members[id]);
            let has_old = !members.old.is_empty();
            let oldest_first = || self.live().filter(|(_, pod)| pod.set == id);
            let changes = match kind {
                _ if set.update == Update::Recreate && has_old => oldest_first()
                    .filter(|(_, pod)| pod.revision != set.revision && !pod.terminating)
                    .map(|(pod, _)| Change::Delete(pod))
                    .collect(),
                Kind::StatefulSet => {
                    let unavailable = self.unavailable().filter(|(_, pod)| pod.set == id);
                    let unavailable = unavailable.map(|(_, pod)| pod.slot);
                    stateful_set::changes(set, template, (members, &self.pods), unavailable)
                }
                Kind::Deployment => {
                    let Set { replicas, revision, update, .. } = *set;
                    let goal = deployment::Goal { replicas, revision, update };
                    let draws = self.draws.controller;
                    deployment::changes(&goal, &mut replica_sets, template, oldest_first(), draws)
                }
            };
            self.sets[id].replica_sets = replica_sets;
            if !has_old && changes.is_empty() {
                self.sets[id].settled_revision = self.sets[id].revision;
            }
            for change in changes {
                match change {
                    Change::Delete(pod) => self.delete(now, pod, out),
                    Change::Create(slot, revision) => {
                        let name = self.new_name(id, kind, slot);
                        self.create(now, name, slot, id, revision, out);
                    }
                }
            }
        }
    }

    fn new_name(&self, set: SetId, kind: Kind, slot: Slot) -> String {
        let prefix = &self.sets[set].name;
        if kind == Kind::StatefulSet {
            return format!("{prefix}-{}", slot.0);
        }
        // The letters of Kubernetes' generated names. No digits, so none looks like an ordinal.
        const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz";
        let mut draw = self.draws.controller.at(slot.0.into(), 1);
        loop {
            let letter = |index| char::from(LETTERS[draw.fork(index).below(LETTERS.len())]);
            let name = format!("{prefix}-{}", (1..=5).map(letter).collect::<String>());
            if !self.is_name_taken(&name) {
                return name;
            }
            draw = draw.fork(0);
        }
    }
}
