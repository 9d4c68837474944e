//! The application's process: it starts its members, and stops them or dies with them.

use std::rc::Rc;

use rollcast_engine::{Draw, Time};
use rollcast_kube::{Death, ProcessId, Report};
use rollcast_ledger::Trigger;
use rollcast_rollout::config::OnSigterm;

use super::link::Reach;
use super::process::{Process, ProcessState};
use super::{Cx, Event, Kafka, Resident, Timer};
use crate::config::{OnFatal, ReadyWhen};
use crate::findings::Cut;
use crate::member::{Input, Member};
use crate::protocol::MemberId;
use crate::settings::IdPattern;

/// What a process's draws are for.
#[derive(Clone, Copy)]
enum Purpose {
    Startup,
    Shutdown,
    Members,
    Ids,
}

impl Kafka {
    /// Makes the stable group of time 0. A member that it would refuse starts then, and finds out.
    pub(super) fn establish(&mut self, cx: &mut Cx<'_>) {
        for process in cx.pods.live().filter_map(|(_, pod)| pod.process) {
            self.create_members(process, Some(Time::ZERO), cx);
            self.processes[process].has_come_up = true;
        }
        let draw = self.draws.at(u64::MAX - 1, 0);
        let mut founders = vec![Vec::new(); self.groups.len()];
        for id in self.members.ids() {
            let Resident { member, group, .. } = &mut self.members[id];
            founders[group.0 as usize].push((id, member.identity()));
        }
        for (group, founders) in self.groups.ids().zip(founders) {
            self.groups[group].coordinator.establish(founders, draw.fork(0));
        }

        let mut holders = vec![None; self.demand.layout.topic_of.len()];
        for member in self.members.ids() {
            let assigned = self.coordinator_of(member).assignment(member);
            for &partition in assigned.map_or(&[][..], |partitions| partitions) {
                holders[partition as usize].get_or_insert(member);
            }
        }
        for partition in self.demand.topics_read().flat_map(|(_, all)| all).collect::<Vec<_>>() {
            self.count_partition(partition, holders[partition as usize], cx);
        }
        let age = cx.plan.running().profile.timing.stable_for.sample(draw.fork(1));
        for member in self.members.ids() {
            self.members[member].has_joined = true;
            let partitions = self.coordinator_of(member).assignment(member).cloned();
            self.drive(member, cx, |this, cx| match partitions {
                Some(partitions) => this.start_settled(&partitions, age, cx),
                None => this.start(cx),
            });
        }
        self.evidence.founders = self.members.len();
        self.utilisation_at_start = self.peak_utilisation();
        for group in self.groups.ids() {
            self.relay(group, cx);
        }
        self.pump(cx);
    }

    pub(super) fn launch(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        self.processes.entry(process).state = ProcessState::Starting;
        let startup = cx.spec(process).profile.timing.startup.sample(self.draw(
            process,
            Purpose::Startup,
            cx,
        ));
        cx.after_in(process, startup, Event(Timer::Started(process)));
    }

    pub(super) fn start_polling(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let profile = &cx.spec(process).profile;
        cx.note_of(process, || "has started, and joins the group".into());
        self.take_up(&profile.topics, cx);
        self.create_members(process, None, cx);
        for member in self.members_of(process) {
            self.evidence.see_start(cx.now, self.members[member].member.instance());
            if self.link.reach != Reach::Open {
                self.members[member].member.find_no_coordinator();
            }
            self.drive(member, cx, Member::start);
        }
        if profile.app.ready_when == ReadyWhen::Started {
            self.processes[process].has_come_up = true;
            self.report_health(process, cx);
        }
    }

    /// If their group is new, it has `committed` on every partition.
    fn create_members(&mut self, process: ProcessId, committed: Option<Time>, cx: &Cx<'_>) {
        let copy = || cx.spec(process).profile.unshared();
        let profile = self.profiles.entry(cx.pods.process(process).spec).get_or_insert_with(copy);
        let profile = profile.clone();
        let first = self.members.len() as u32;
        let random = self.draw(process, Purpose::Ids, cx).bits();
        let pod_uid = self.draws.at(u64::MAX - 2, cx.pods.process(process).pod.0.into()).bits();
        let fill =
            |pattern: &IdPattern| pattern.fill(cx.pods.process_name(process), pod_uid, random);
        let consumer = &profile.consumer;
        let group_id = consumer.group_id.as_ref().map(fill).unwrap_or_default();
        let group = self.group_named(group_id, committed, cx);
        let instance_id = consumer.instance_id.as_ref().map(fill);
        let client_id = consumer.client_id.as_ref().map(fill);
        let wake_up = profile.timing.wake_up.sample(self.draws.at(u64::MAX - 3, 0));
        for index in 0..profile.concurrency {
            let number = index.to_string();
            // Spring numbers the ids that it is given, and the Java client its own default.
            let numbered = |id: &str| -> Rc<str> { [id, "-", &number].concat().into() };
            let instance_id = instance_id.as_deref().map(numbered);
            let id_prefix = instance_id.clone().unwrap_or_else(|| match &client_id {
                Some(id) => numbered(id),
                None if profile.is_librdkafka() => "rdkafka".into(),
                None => numbered("consumer"),
            });
            let (id, draw) = (MemberId(first + index), self.draw(process, Purpose::Members, cx));
            let member = Member::new(
                profile.clone(),
                instance_id,
                id_prefix,
                wake_up,
                draw.fork(index.into()),
            );
            self.members.push(Resident { member, process, group, has_joined: false });
            self.live.push(id);
        }
        let members = first..first + profile.concurrency;
        *self.processes.entry(process) = Process {
            state: ProcessState::Running,
            members,
            first_poll: cx.now,
            ..Process::default()
        };
    }

    /// A member's assign callback has ended, with or without partitions.
    pub(super) fn see_assignment(
        &mut self,
        member: MemberId,
        has_partitions: bool,
        cx: &mut Cx<'_>,
    ) {
        let Resident { process, has_joined, .. } = &mut self.members[member];
        let process = *process;
        *has_joined = true;
        let comes_up = !self.processes[process].has_come_up
            && match cx.spec(process).profile.app.ready_when {
                ReadyWhen::Started => false,
                ReadyWhen::Joined => self.members_of(process).all(|id| self.members[id].has_joined),
                ReadyWhen::Assigned => has_partitions,
            };
        if comes_up {
            self.processes[process].has_come_up = true;
            self.report_health(process, cx);
        }
    }

    /// Lets the probes see whether the process is healthy. A member's first join does not count.
    pub(super) fn report_health(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let fails =
            |id: MemberId| self.members[id].has_joined && self.members[id].member.is_unhealthy();
        let is_healthy = !self.members_of(process).any(fails);
        let row = &mut self.processes[process];
        if row.has_come_up {
            row.is_unhealthy = !is_healthy;
            cx.report(process, Report::Serving(is_healthy));
        }
    }

    pub(super) fn terminate(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let profile = &cx.spec(process).profile;
        let is_starting = |id| self.processes.get(id).is_some_and(Process::is_starting);
        let mut pods = cx.pods.live().map(|(_, pod)| pod);
        let overlaps = cx.pods.template(process).readiness.is_none()
            && pods.any(|pod| {
                pod.available
                    && pod.process.is_some_and(|other| other != process && is_starting(other))
            });
        self.evidence.overlapping_stops += u32::from(overlaps);
        if self.processes.entry(process).is_unhealthy
            && !cx.pods.pod(cx.pods.process(process).pod).terminating
        {
            self.evidence.probe_kills.push(process);
        }
        match profile.app.on_sigterm {
            OnSigterm::Ignored => {
                cx.note_of(process, || "does not hear SIGTERM, and works on".into())
            }
            _ if self.processes.entry(process).state != ProcessState::Running => {
                self.exit(process, Trigger::Shutdown, cx)
            }
            OnSigterm::Exit => {
                self.evidence.see_cut(process, Cut::Exit);
                self.exit(process, Trigger::Shutdown, cx);
            }
            OnSigterm::Graceful => {
                self.processes[process].trigger = Some(Trigger::Shutdown);
                let shutdown =
                    profile.timing.shutdown.sample(self.draw(process, Purpose::Shutdown, cx));
                cx.after_in(process, shutdown, Event(Timer::CloseBegins(process)));
            }
        }
    }

    pub(super) fn close(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        self.processes[process].state = ProcessState::Closing;
        if let Some(timeout) = cx.spec(process).profile.app.shutdown_phase_timeout {
            cx.after_in(process, timeout, Event(Timer::ShutdownPhaseEnds(process)));
        }
        self.tell_process(process, || Input::Close, cx);
        self.exit_if_closed(process, cx);
    }

    pub(super) fn give_up_closing(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        cx.note_of(process, || "runs out of its shutdown phase, and exits without closing".into());
        self.evidence.see_cut(process, Cut::ShutdownPhase);
        self.exit(process, Trigger::Shutdown, cx);
    }

    /// A member has closed, after a fatal error if it `failed`.
    pub(super) fn see_closed(&mut self, member: MemberId, failed: bool, cx: &mut Cx<'_>) {
        let process = self.members[member].process;
        self.forget(member, cx);
        if failed && cx.spec(process).profile.app.on_fatal == OnFatal::Exit {
            self.exit(process, Trigger::Crash, cx);
        }
        self.exit_if_closed(process, cx);
    }

    fn exit_if_closed(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let closed = self.members_of(process).all(|id| self.members[id].member.has_ended());
        if closed && self.processes[process].state == ProcessState::Closing {
            self.exit(process, Trigger::Shutdown, cx);
        }
    }

    fn exit(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        self.end(process, trigger, cx);
        cx.report(process, Report::Exited);
    }

    pub(super) fn kill(&mut self, process: ProcessId, death: Death, cx: &mut Cx<'_>) {
        let forced = death == Death::GraceExpired;
        let is_open = |member: &Member| !member.has_ended() && !member.has_closed();
        if forced && self.members_of(process).any(|id| is_open(&self.members[id].member)) {
            self.evidence.see_cut(process, Cut::Grace);
        }
        self.end(process, if forced { Trigger::ForcedKill } else { Trigger::Crash }, cx);
    }

    fn end(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        let row = self.processes.entry(process);
        (row.state, row.trigger) = (ProcessState::Absent, Some(trigger));
        for member in self.members_of(process) {
            if !self.members[member].member.has_ended() {
                self.tell(member, Input::Kill, cx);
                self.forget(member, cx);
            }
        }
    }

    fn forget(&mut self, member: MemberId, cx: &mut Cx<'_>) {
        if let Ok(place) = self.live.binary_search(&member) {
            self.live.remove(place);
        }
        self.let_go(&cx.spec(self.members[member].process).profile.topics, cx);
    }

    pub(super) fn tell_process(
        &mut self,
        process: ProcessId,
        input: impl Fn() -> Input,
        cx: &mut Cx<'_>,
    ) {
        for member in self.members_of(process) {
            self.tell(member, input(), cx);
        }
    }

    pub(super) fn members_of(&self, process: ProcessId) -> impl Iterator<Item = MemberId> + use<> {
        self.processes.get(process).map_or(0..0, |row| row.members.clone()).map(MemberId)
    }

    fn draw(&self, process: ProcessId, purpose: Purpose, cx: &Cx<'_>) -> Draw {
        self.draws.at(cx.pods.process(process).key, purpose as u64)
    }
}
