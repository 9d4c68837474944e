//! The application's process: it starts its members, and stops them or dies with them.

use std::ops::Range;
use std::sync::Arc;

use rollcast_engine::{Draw, Span, Time};
use rollcast_kube::{Death, ProcessId, Report};
use rollcast_ledger::Trigger;

use super::{Cx, Event, Kafka, Resident, Timer};
use crate::config::{OnFatal, OnSigterm, ReadyWhen};
use crate::findings::Cut;
use crate::member::{Input, Member};
use crate::protocol::MemberId;
use crate::settings::IdPattern;

/// A settled group's last rebalance is at least this old, and at most twice that.
const LEAST_AGE: Span = Span::from_secs(60);

#[derive(Default)]
pub(super) struct Process {
    stage: Stage,
    members: Range<u32>,
    pub(super) first_poll: Time,
    /// Why it stops, once it does.
    pub(super) trigger: Option<Trigger>,
    /// The partitions that the coordinator still keeps for each of its ended members.
    pub(super) left_behind: Vec<(MemberId, Vec<u32>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Absent,
    Starting,
    Running,
    Closing,
}

/// What a process's draws are for.
#[derive(Clone, Copy)]
enum Purpose {
    Startup,
    Shutdown,
    Members,
    Ids,
}

impl Process {
    pub(super) fn is_starting(&self) -> bool {
        self.stage == Stage::Starting
    }
}

impl Kafka {
    /// Makes the stable group of time 0. A member that it would refuse starts then, and finds out.
    pub(super) fn found(&mut self, cx: &mut Cx<'_>) {
        for process in cx.pods.live().filter_map(|(_, pod)| pod.process) {
            self.create_members(process, cx);
        }
        let founders =
            self.members.ids().map(|id| (id, self.members[id].member.identity())).collect();
        let luck = self.luck.at(u64::MAX - 1, 0);
        self.coordinator.found(founders, luck.fork(0));

        let mut holders = vec![None; self.demand.layout.topic_of.len()];
        for member in self.members.ids() {
            for &partition in self.coordinator.assignment(member).unwrap_or_default() {
                holders[partition as usize] = Some(member);
            }
        }
        for partition in self.demand.topics_read().flat_map(|(_, all)| all).collect::<Vec<_>>() {
            self.count_partition(partition, holders[partition as usize], cx);
        }
        let age = LEAST_AGE + luck.fork(1).within(LEAST_AGE);
        for member in self.members.ids() {
            self.members[member].has_joined = true;
            self.drive(member, cx, |this, cx| match cx.coordinator.assignment(member) {
                Some(partitions) => this.start_settled(partitions, age, cx),
                None => this.start(cx),
            });
        }
        self.pump(cx);
    }

    pub(super) fn launch(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        self.processes.entry(process).stage = Stage::Starting;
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
        self.create_members(process, cx);
        for member in self.members_of(process) {
            self.evidence.see_start(cx.now, self.members[member].member.instance());
            self.drive(member, cx, Member::start);
        }
        if profile.app.ready_when == ReadyWhen::Started {
            cx.report(process, Report::Serving(true));
        }
    }

    fn create_members(&mut self, process: ProcessId, cx: &Cx<'_>) {
        let profile = &cx.spec(process).profile;
        let first = self.members.len() as u32;
        let random = self.draw(process, Purpose::Ids, cx).bits();
        let pod_uid = self.luck.at(u64::MAX - 2, cx.pods.process(process).pod.0.into()).bits();
        for index in 0..profile.concurrency {
            let fill = |pattern: &IdPattern| -> Arc<str> {
                pattern.fill(cx.pods.process_name(process), pod_uid, random, index).into()
            };
            let id = MemberId(first + index);
            let member = Member::new(
                id,
                profile.clone(),
                profile.consumer.instance_id.as_ref().map(fill),
                profile
                    .consumer
                    .client_id
                    .as_ref()
                    .map_or_else(|| self.default_client_id.clone(), fill),
                self.draw(process, Purpose::Members, cx).fork(index.into()),
            );
            self.members.push(Resident { member, process, has_joined: false });
            self.live.push(id);
        }
        let members = first..first + profile.concurrency;
        *self.processes.entry(process) =
            Process { stage: Stage::Running, members, first_poll: cx.now, ..Process::default() };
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
        let ready = !cx.pods.process(process).serving
            && match cx.spec(process).profile.app.ready_when {
                ReadyWhen::Started => false,
                ReadyWhen::Joined => self.members_of(process).all(|id| self.members[id].has_joined),
                ReadyWhen::Assigned => has_partitions,
            };
        if ready {
            cx.report(process, Report::Serving(true));
        }
    }

    pub(super) fn terminate(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let profile = &cx.spec(process).profile;
        let passes_for_ready = |(_, pod): &(_, &rollcast_kube::Pod)| {
            pod.available
                && pod
                    .process
                    .and_then(|id| self.processes.get(id))
                    .is_some_and(Process::is_starting)
        };
        let early = cx.pods.live().filter(passes_for_ready).count();
        self.evidence.see_sigterm(early);
        match profile.app.on_sigterm {
            OnSigterm::Ignored => {
                cx.note_of(process, || "does not hear SIGTERM, and works on".into())
            }
            _ if self.processes.entry(process).stage != Stage::Running => {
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
        self.processes[process].stage = Stage::Closing;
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
        if closed && self.processes[process].stage == Stage::Closing {
            self.exit(process, Trigger::Shutdown, cx);
        }
    }

    fn exit(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        self.end(process, trigger, cx);
        cx.report(process, Report::Exited);
    }

    pub(super) fn kill(&mut self, process: ProcessId, death: Death, cx: &mut Cx<'_>) {
        let forced = death == Death::GraceExpired;
        if forced && self.members_of(process).any(|id| !self.members[id].member.has_ended()) {
            self.evidence.see_cut(process, Cut::Grace);
        }
        self.end(process, if forced { Trigger::ForcedKill } else { Trigger::Crash }, cx);
    }

    fn end(&mut self, process: ProcessId, trigger: Trigger, cx: &mut Cx<'_>) {
        let row = self.processes.entry(process);
        (row.stage, row.trigger) = (Stage::Absent, Some(trigger));
        for member in self.members_of(process) {
            if !self.members[member].member.has_ended() {
                self.tell(member, Input::Kill, cx);
                self.forget(member, cx);
            }
        }
    }

    fn forget(&mut self, member: MemberId, cx: &mut Cx<'_>) {
        self.live.retain(|&other| other != member);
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
        self.luck.at(cx.pods.process(process).key, purpose as u64)
    }
}
