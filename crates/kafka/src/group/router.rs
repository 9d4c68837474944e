//! Carries messages between the members and the coordinator, and their news to the books.

use super::link::Reach;
use super::windows::{Outage, Owner};
use super::{Cx, Event, GroupKey, Kafka, Resident, Timer, narration};
use crate::coordinator;
use crate::member::{self, Input, Member, Output, Release};
use crate::protocol::MemberId;
use crate::sets::Partitions;

impl Kafka {
    pub(super) fn tell(&mut self, member: MemberId, input: Input, cx: &mut Cx<'_>) {
        self.drive(member, cx, |member, cx| member.handle(input, cx));
    }

    /// Lets a member act. Its requests wait for [`pump`](Self::pump).
    #[inline(always)]
    pub(super) fn drive(
        &mut self,
        id: MemberId,
        cx: &mut Cx<'_>,
        act: impl FnOnce(&mut Member, &mut member::Context<'_>),
    ) {
        let Resident { member, group, .. } = &mut self.members[id];
        let was_behind = member.is_behind();
        let (now, every_tick) = (cx.now, cx.every_tick);
        act(
            member,
            &mut member::Context {
                now,
                log: &mut self.log,
                offsets: &mut self.groups[*group].offsets,
                member: id,
                out: &mut self.member_outputs,
                requests: &mut self.requests,
                alarms: &mut self.alarms,
                every_tick,
            },
        );
        if was_behind && !member.is_behind() {
            self.last_behind = cx.now;
        }
        if !self.alarms.is_empty() {
            self.set_alarms(id, cx);
        }
        if self.member_outputs.has_unread() {
            self.hear_outputs(id, cx);
        }
    }

    #[inline]
    fn set_alarms(&mut self, member: MemberId, cx: &mut Cx<'_>) {
        for &(at, alarm) in &self.alarms {
            cx.schedule(at, Event(Timer::Member(member, alarm)));
        }
        self.alarms.clear();
    }

    #[inline(never)]
    fn hear_outputs(&mut self, member: MemberId, cx: &mut Cx<'_>) {
        let mut outputs = std::mem::take(&mut self.member_outputs);
        while let Some(output) = outputs.read() {
            self.hear_member(member, output, cx);
        }
        self.member_outputs = outputs;
    }

    /// Delivers requests and answers until there are none.
    #[inline]
    pub(super) fn pump(&mut self, cx: &mut Cx<'_>) {
        if self.requests.has_unread() {
            self.deliver_requests(cx);
        }
    }

    fn deliver_requests(&mut self, cx: &mut Cx<'_>) {
        while let Some(&(member, ref request)) = self.requests.read() {
            let group = self.members[member].group;
            let coordinator = &mut self.groups[group].coordinator;
            if self.link.reach == Reach::Open || !self.link.hold(member, request, coordinator) {
                coordinator.handle(cx.now, member, request);
                self.relay(group, cx);
            }
        }
    }

    /// Passes on what a group's coordinator has to say.
    #[inline]
    pub(super) fn relay(&mut self, group: GroupKey, cx: &mut Cx<'_>) {
        if self.groups[group].coordinator.has_outputs() {
            self.hear_all_of_coordinator(group, cx);
        }
    }

    #[inline(never)]
    fn hear_all_of_coordinator(&mut self, group: GroupKey, cx: &mut Cx<'_>) {
        let mut outputs = std::mem::take(&mut self.coordinator_outputs);
        self.groups[group].coordinator.take_outputs(&mut outputs);
        while let Some(output) = outputs.read() {
            self.hear_coordinator(group, output, cx);
        }
        self.coordinator_outputs = outputs;
    }

    #[inline]
    fn hear_member(&mut self, member: MemberId, output: &Output, cx: &mut Cx<'_>) {
        let process = self.members[member].process;
        match *output {
            Output::Gained(ref partitions) => {
                self.books.warm(cx.now, partitions, member, cx.ledger)
            }
            Output::Serving(ref partitions) => self.see_serving(member, partitions, cx),
            Output::GainedAtOnce(ref partitions) => {
                self.books.take_on(cx.now, partitions, member, cx.ledger);
                self.see_serving(member, partitions, cx);
            }
            Output::Released(ref partitions, why) => self.see_release(member, partitions, why, cx),
            Output::Poisoned(ref partitions, true) => {
                cx.note_of(process, || {
                    "meets a record that it cannot read, which blocks all its partitions".into()
                });
                self.books.block(cx.now, partitions, member, cx.ledger);
            }
            Output::Poisoned(ref partitions, false) => self.see_serving(member, partitions, cx),
            Output::HeldUp(ref partitions, hold_up) => {
                self.books.hold_up(cx.now, partitions, member, hold_up, cx.ledger);
                self.see_load(member, hold_up, cx);
            }
            Output::HealthChanged => self.report_health(process, cx),
            Output::PollTimedOut(away) => {
                cx.note_of(process, || {
                    "exceeds max.poll.interval.ms, so its heartbeats stop".into()
                });
                self.evidence.see_poll_timeout(process, away);
            }
            Output::Failed(fatal) => {
                cx.note_of(process, || format!("fails: {fatal}"));
                self.evidence.see_fatal(process, fatal);
            }
            Output::Closed { failed } => self.see_closed(member, failed, cx),
        }
    }

    fn see_serving(&mut self, member: MemberId, partitions: &[u32], cx: &mut Cx<'_>) {
        let process = self.members[member].process;
        if !partitions.is_empty() {
            let holder = (member, cx.owner(process));
            self.books.serve(cx.now, partitions, holder, self.trigger, cx.ledger);
            cx.note_of(process, || narration::start(partitions.len()));
        }
        self.see_assignment(member, !partitions.is_empty(), cx);
    }

    fn see_release(
        &mut self,
        member: MemberId,
        partitions: &Partitions,
        why: Release,
        cx: &mut Cx<'_>,
    ) {
        let process = self.members[member].process;
        let owner = Owner {
            is_static: self.members[member].member.instance().is_some(),
            is_in_group: self.coordinator_of(member).assignment(member).is_some(),
            is_terminating: cx.pods.process(process).is_stopping(),
            ends_by: self.processes[process].trigger,
        };
        let outage = Outage::of(why, owner, self.trigger);
        cx.note_of(process, || narration::release(why, partitions.len()));
        self.pass_to_other_groups(member, partitions, cx);
        self.books.release(cx.now, partitions, member, outage, cx.ledger);
        if outage.waits_for_owner() {
            self.processes[process].left_behind.push((member, partitions.clone()));
        }
    }

    #[inline]
    fn hear_coordinator(&mut self, group: GroupKey, output: &coordinator::Output, cx: &mut Cx<'_>) {
        match *output {
            coordinator::Output::Reply(member, ref reply, delay) => {
                self.drive(member, cx, |member, cx| member.receive(reply, delay, cx))
            }
            coordinator::Output::News(member) => self.drive(member, cx, Member::hear_news),
            coordinator::Output::NewsForAnyone => {
                let next = |id: MemberId| {
                    Some((self.members[id].member.next_epoch_heartbeat(cx.now)?, id))
                };
                if let Some((_, first)) =
                    self.groups[group].coordinator.members().filter_map(next).min()
                {
                    self.drive(first, cx, Member::hear_news);
                }
            }
            coordinator::Output::Outdated(member) => self.tell(member, Input::Outdated, cx),
            coordinator::Output::Committed(ref offsets) => {
                self.groups[group].offsets.commit(offsets)
            }
            coordinator::Output::Alarm(at) => {
                cx.schedule(at.max(cx.now), Event(Timer::Coordinator(group)))
            }
            coordinator::Output::Unseated(member, removal, silence) => {
                self.see_removal(member, removal, silence, cx)
            }
            coordinator::Output::Rebalancing(reason) => self.see_rebalance(reason, cx),
            coordinator::Output::BarrierOpened(last) => self.see_barrier(group, last, cx),
        }
    }
}
