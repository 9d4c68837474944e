use std::collections::BTreeMap;
use std::sync::Arc;

use rollcast_engine::{Draws, Id, Span, Stream, Table, Time};

use crate::catalog::{Catalog, RevisionId, SpecId, Template};
use crate::config::Advertised;
use crate::controller::members::Members;
use crate::controller::set::Set;
use crate::ids::{AddressId, NameId, PodId, ProcessId, SetId, Slot};
use crate::message::{Alarm, Command, Fault, Input, Output, Stage, Timer};
use crate::pod::{Phase, Pod, Process};

/// The pods of one workload, with their kubelets and controllers.
///
/// This file keeps the objects. `kubelet` runs their containers and `controller` decides which
/// should exist.
pub struct Cluster {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) pods: Table<PodId, Pod>,
    pub(crate) processes: Table<ProcessId, Process>,
    pub(crate) sets: Table<SetId, Set>,
    pub(crate) members: Table<SetId, Members>,
    /// The pods that are not gone, oldest first.
    pub(crate) live: Vec<PodId>,
    /// The Ready pods, oldest first.
    pub(crate) ready: Vec<PodId>,
    /// Those that are neither gone nor available, oldest first.
    pub(crate) unavailable: Vec<PodId>,
    pub(crate) trouble: Trouble,
    pub(crate) draws: Streams,
    pub(crate) starts_by_slot: BTreeMap<Slot, u32>,
    names: Table<NameId, String>,
    name_ids: BTreeMap<String, NameId>,
    /// The latest pod to advertise each address.
    addresses: Table<AddressId, PodId>,
    address_ids: BTreeMap<(NameId, Option<String>), AddressId>,
}

/// What is wrong with the revisions after the first.
#[derive(Default)]
pub(crate) struct Trouble {
    pub(crate) slow_start: Span,
    pub(crate) crash_after: Option<Span>,
}

pub(crate) struct Streams {
    pub(crate) schedule: Stream,
    pub(crate) probe_phase: Stream,
    pub(crate) controller: Stream,
    /// How far into a second of the wall clock the run begins.
    pub(crate) clock_phase: Span,
}

impl Cluster {
    /// `replicas` pods of revision 0 that have long been available. Their pod, process, name and
    /// address ids all equal their ordinal.
    pub fn settled(catalog: Arc<Catalog>, replicas: u32, draws: &Draws) -> Self {
        let stream = |purpose: &str| match catalog.tier {
            0 => draws.stream(purpose),
            tier => draws.stream(&format!("{purpose}.{tier}")),
        };
        let controller = stream("kube.controller");
        let mut cluster = Self {
            pods: Table::default(),
            processes: Table::default(),
            sets: Table::default(),
            live: Vec::new(),
            ready: Vec::new(),
            unavailable: Vec::new(),
            members: Table::from_iter([Members::default()]),
            trouble: Trouble::default(),
            draws: Streams {
                schedule: stream("kube.schedule"),
                probe_phase: stream("kube.probe-phase"),
                controller,
                clock_phase: controller.at(u64::MAX, 0).within(Span::from_secs(1)),
            },
            starts_by_slot: BTreeMap::new(),
            names: Table::default(),
            name_ids: BTreeMap::new(),
            addresses: Table::default(),
            address_ids: BTreeMap::new(),
            catalog,
        };
        let set = cluster.sets.push(Set::first(&cluster.catalog, replicas));
        let long_ago = Time::ZERO - Span::LONGEST;
        for slot in (0..replicas).map(Slot) {
            let name = cluster.catalog.slot_name(slot);
            let spec = cluster.catalog.spec(RevisionId(0), slot);
            let pod = cluster.add_pod(long_ago, name, slot, set, RevisionId(0), spec);
            cluster.adopt_running(long_ago, pod);
        }
        cluster
    }

    /// Reacts to one input.
    pub fn handle(&mut self, now: Time, input: Input, out: &mut Vec<Output>) {
        match input {
            Input::Command(Command::Delete(pod)) => self.delete(now, pod, out),
            Input::Command(Command::Evict(pod)) if self.may_evict(pod) => {
                self.delete(now, pod, out)
            }
            Input::Command(command) => self.configure(command),
            Input::Fault(Fault::Start(slot, revision, spec)) => {
                let name = self.catalog.slot_name(slot);
                let pod = self.add_pod(now, name, slot, SetId(0), revision, spec);
                self.start_container(now, pod, out);
            }
            Input::Fault(fault) => self.suffer(now, fault, out),
            Input::Report(process, report) => self.hear(now, process, report, out),
            Input::Timer(Timer(alarm)) => self.wake(now, alarm, out),
            Input::Reconcile => self.reconcile(now, out),
        }
    }

    /// The pod specs and revisions.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// A pod, even one that is gone.
    #[inline]
    pub fn pod(&self, pod: PodId) -> &Pod {
        &self.pods[pod]
    }

    /// A process, even a dead one.
    #[inline]
    pub fn process(&self, process: ProcessId) -> &Process {
        &self.processes[process]
    }

    /// The template that a process was started from.
    pub fn template(&self, process: ProcessId) -> &Template {
        &self.catalog.templates[self.processes[process].spec]
    }

    /// The controllers, deleted ones included.
    pub fn sets(&self) -> &Table<SetId, Set> {
        &self.sets
    }

    /// The pods that exist, oldest first.
    pub fn live(&self) -> impl DoubleEndedIterator<Item = (PodId, &Pod)> + Clone {
        self.live.iter().map(|&pod| (pod, &self.pods[pod]))
    }

    /// Those of them that are not available, oldest first.
    pub fn unavailable(&self) -> impl DoubleEndedIterator<Item = (PodId, &Pod)> + Clone {
        self.unavailable.iter().map(|&pod| (pod, &self.pods[pod]))
    }

    /// How many of them a controller's selector matches.
    pub fn count_in(&self, set: SetId) -> usize {
        self.members[set].all.len()
    }

    /// Those of them that are on another revision than their controller's, highest ordinal first.
    pub fn outdated_in(&self, set: SetId) -> impl Iterator<Item = (PodId, &Pod)> {
        self.members[set].old.iter().rev().map(|&(_, pod)| (pod, &self.pods[pod]))
    }

    /// How many pods exist.
    pub fn live_count(&self) -> usize {
        self.live.len()
    }

    /// The pods behind the ready-only Service.
    #[inline]
    pub fn service(&self) -> &[PodId] {
        &self.ready
    }

    /// Every pod name so far.
    pub fn names(&self) -> &Table<NameId, String> {
        &self.names
    }

    /// A pod's name.
    pub fn pod_name(&self, pod: PodId) -> &str {
        &self.names[self.pods[pod].name]
    }

    /// The name of a process's pod.
    pub fn process_name(&self, process: ProcessId) -> &str {
        &self.names[self.processes[process].name]
    }

    /// The newest pod that exists under `name`.
    pub fn pod_named(&self, name: &str) -> Option<PodId> {
        let name = *self.name_ids.get(name)?;
        self.live().rev().find(|(_, pod)| pod.name == name).map(|(id, _)| id)
    }

    /// The latest pod to advertise `address`, even if it is gone.
    #[inline]
    pub fn pod_at(&self, address: AddressId) -> PodId {
        self.addresses[address]
    }

    /// Whether `address` needs no DNS, or DNS has a record of it.
    #[inline]
    pub fn is_published(&self, address: AddressId) -> bool {
        let pod = &self.pods[self.addresses[address]];
        let template = &self.catalog.templates[pod.spec];
        let has_ip = self.catalog.scripted || !matches!(pod.phase, Phase::Scheduling | Phase::Gone);
        template.advertised == Advertised::PodIp
            || pod.ready
            || (template.publish_not_ready && has_ip)
    }

    /// Creates a pod, which the scheduler then starts.
    pub(crate) fn create(
        &mut self,
        now: Time,
        name: String,
        slot: Slot,
        set: SetId,
        revision: RevisionId,
        out: &mut Vec<Output>,
    ) {
        let spec = self.catalog.spec(revision, slot);
        let pod = self.add_pod(now, name, slot, set, revision, spec);
        let starts = self.starts_by_slot.get(&slot).copied().unwrap_or(0);
        let draw = self.draws.schedule.at(slot.0.into(), starts.into());
        let delay = self.catalog.templates[spec].schedule.sample(draw);
        out.push(Output::Remind(now + delay, Timer(Alarm::StartContainer(pod))));
        out.extend([Output::Changed(pod), Output::Reached(pod, Stage::Scheduling)]);
    }

    /// Removes the object. Its process may outlive it.
    pub(crate) fn remove(&mut self, now: Time, pod: PodId, out: &mut Vec<Output>) {
        if let Ok(position) = self.live.binary_search(&pod) {
            self.set_ready(now, pod, false, out);
            self.live.remove(position);
            if let Ok(position) = self.unavailable.binary_search(&pod) {
                self.unavailable.remove(position);
            }
            self.members[self.pods[pod].set].remove((self.pods[pod].slot, pod));
            self.pods[pod].phase = Phase::Gone;
            out.extend([Output::Changed(pod), Output::Reached(pod, Stage::Stopped)]);
        }
    }

    pub(crate) fn set_available(&mut self, pod: PodId, available: bool) {
        if std::mem::replace(&mut self.pods[pod].available, available) != available {
            match self.unavailable.binary_search(&pod) {
                Ok(position) => drop(self.unavailable.remove(position)),
                Err(position) => self.unavailable.insert(position, pod),
            }
        }
    }

    pub(crate) fn is_name_taken(&self, name: &str) -> bool {
        self.name_ids.contains_key(name)
    }

    fn add_pod(
        &mut self,
        now: Time,
        name: String,
        slot: Slot,
        set: SetId,
        revision: RevisionId,
        spec: SpecId,
    ) -> PodId {
        let pod = PodId::from_index(self.pods.len());
        let name =
            *self.name_ids.entry(name).or_insert_with_key(|name| self.names.push(name.clone()));
        let template = &self.catalog.templates[spec];
        let address = match template.advertised {
            Advertised::PodIp => self.addresses.push(pod),
            Advertised::PodName => *self
                .address_ids
                .entry((name, template.service_name.clone()))
                .or_insert_with(|| self.addresses.push(pod)),
        };
        self.addresses[address] = pod;
        self.live.push(pod);
        self.unavailable.push(pod);
        self.members[set].add((slot, pod), revision != self.sets[set].revision);
        self.pods.push(Pod {
            name,
            slot,
            set,
            revision,
            spec,
            address,
            phase: Phase::Scheduling,
            process: None,
            terminating: false,
            ready: false,
            available: false,
            created: now,
            crashes: 0,
            readiness_epoch: 0,
            ready_since: now,
        })
    }
}
