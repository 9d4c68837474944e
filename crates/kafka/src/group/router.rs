//! Carries messages between the members and the coordinator, and their news to the books.

use rollcast_engine::{Span, Time};
use rollcast_ledger::timeline::Subject;
use rollcast_ledger::{Cause, Trigger};

use super::outages::Loss;
use super::{Cx, Event, Kafka, Timer};
use crate::coordinator::{self, Reason, Removal};
use crate::findings::Expiry;
use crate::member::{self, Input, Member, Output, Release};
use crate::protocol::MemberId;

impl Kafka {
    #[inline]
    pub(super) fn tell(&mut self, member: MemberId, input: Input, cx: &mut Cx<'_>) {
        self.drive(member, cx, |member, cx| member.handle(input, cx));
    }

    /// Lets a member act. Its requests wait for [`pump`](Self::pump).
    pub(super) fn drive(
        &mut self,
        id: MemberId,
        cx: &mut Cx<'_>,
        act: impl FnOnce(&mut Member, &mut member::Context<'_>),
    ) {
        let member = &mut self.members[id].member;
        let was_behind = member.is_behind();
        let (now, every_tick) = (cx.now, cx.every_tick);
        act(
            member,
            &mut member::Context {
                now,
                log: &mut self.log,
                coordinator: &self.coordinator,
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
        for &(at, alarm) in &self.alarms {
            cx.schedule(at, Event(Timer::Member(id, alarm)));
        }
        self.alarms.clear();
        if !self.member_outputs.is_empty() {
            self.hear_outputs(id, cx);
        }
    }

    fn hear_outputs(&mut self, member: MemberId, cx: &mut Cx<'_>) {
        let mut outputs = std::mem::take(&mut self.member_outputs);
        for output in outputs.drain(..) {
            self.hear_member(member, output, cx);
        }
        self.member_outputs = outputs;
    }

    /// Delivers requests and answers until there are none.
    pub(super) fn pump(&mut self, cx: &mut Cx<'_>) {
        loop {
            if self.coordinator.has_outputs() {
                let mut outputs = std::mem::take(&mut self.coordinator_outputs);
                self.coordinator.take_outputs(&mut outputs);
                for output in outputs.drain(..) {
                    self.hear_coordinator(output, cx);
                }
                self.coordinator_outputs = outputs;
            }
            let Some((member, request)) = self.requests.pop_front() else { return };
            self.coordinator.handle(cx.now, member, request);
        }
    }

    #[inline]
    fn hear_member(&mut self, member: MemberId, output: Output, cx: &mut Cx<'_>) {
        let process = self.members[member].process;
        match output {
            Output::Gained(partitions) => self.outages.warm(cx.now, &partitions, member, cx.ledger),
            Output::Serving(partitions) => self.see_serving(member, &partitions, cx),
            Output::GainedAtOnce(partitions) => {
                self.outages.warm(cx.now, &partitions, member, cx.ledger);
                self.see_serving(member, &partitions, cx);
            }
            Output::Released(partitions, why) => self.see_release(member, partitions, why, cx),
            Output::Poisoned(partitions, true) => {
                cx.note_of(process, || {
                    "meets a record that it cannot read, which blocks all its partitions".into()
                });
                self.outages.block(cx.now, &partitions, member, cx.ledger);
            }
            Output::Poisoned(partitions, false) => self.see_serving(member, &partitions, cx),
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
        self.outages.serve(
            cx.now,
            partitions,
            (member, cx.owner(process)),
            self.trigger,
            cx.ledger,
        );
        if !partitions.is_empty() {
            cx.note_of(process, || format!("starts on {}", count(partitions)));
        }
        self.see_assignment(member, !partitions.is_empty(), cx);
    }

    fn see_release(
        &mut self,
        member: MemberId,
        partitions: Vec<u32>,
        why: Release,
        cx: &mut Cx<'_>,
    ) {
        let process = self.members[member].process;
        let stopping = self.processes[process].trigger;
        let is_static = self.members[member].member.instance().is_some();
        let (trigger, cause, verb, how) = match why {
            Release::Revoked => (self.trigger, Cause::Rebalance, "revokes", " for the rebalance"),
            Release::Lost => (Trigger::SessionLoss, Cause::Rebalance, "finds that it has lost", ""),
            Release::Closed { leaves: true } => {
                (Trigger::Shutdown, Cause::Rebalance, "closes, and gives up", "")
            }
            Release::Closed { leaves: false } => {
                let cause = if is_static { Cause::MemberRestart } else { Cause::SessionExpiry };
                (
                    Trigger::Shutdown,
                    cause,
                    "closes without leaving, so the group keeps its",
                    " for it",
                )
            }
            Release::Died => {
                let seated = self.coordinator.assignment(member).is_some();
                let cause = if seated { Cause::SessionExpiry } else { Cause::Rebalance };
                (
                    stopping.unwrap_or(Trigger::Crash),
                    cause,
                    "dies with",
                    ", unnoticed until its session expires",
                )
            }
        };
        cx.note_of(process, || format!("{verb} {}{how}", count(&partitions)));
        let bystander = stopping.is_none() && !cx.pods.process(process).is_stopping();
        self.outages.release(
            cx.now,
            &partitions,
            member,
            Loss { trigger, cause, bystander },
            cx.ledger,
        );
        if cause != Cause::Rebalance {
            self.processes[process].left_behind.push((member, partitions));
        }
    }

    fn hear_coordinator(&mut self, output: coordinator::Output, cx: &mut Cx<'_>) {
        match output {
            coordinator::Output::Reply(member, reply, delay) => {
                self.tell(member, Input::Reply(reply, delay), cx)
            }
            coordinator::Output::News(member) => self.tell(member, Input::News, cx),
            coordinator::Output::Alarm(at) => cx.schedule(at, Event(Timer::Coordinator)),
            coordinator::Output::Unseated(member, removal, silence) => {
                self.see_removal(member, removal, silence, cx)
            }
            coordinator::Output::Rebalancing(reason) => self.see_rebalance(reason, cx),
            coordinator::Output::BarrierOpened(last) => self.see_barrier(last, cx),
        }
    }

    fn see_removal(&mut self, member: MemberId, removal: Removal, silence: Span, cx: &mut Cx<'_>) {
        let process = self.members[member].process;
        let left_behind = &mut self.processes[process].left_behind;
        let partitions = left_behind
            .extract_if(.., |(owner, _)| *owner == member)
            .next()
            .unwrap_or((member, Vec::new()))
            .1;
        let expired = matches!(removal, Removal::Expired | Removal::Late);
        let waited = self.outages.free(cx.now, &partitions, member, expired, cx.ledger);
        cx.note_of(process, || match removal {
            Removal::Left => "leaves the group".into(),
            Removal::Expired => {
                format!("is removed, as its session expires after {}", silence.whole_secs())
            }
            Removal::Late => "is removed, as it did not finish the rebalance in time".into(),
            Removal::Replaced => "is replaced by a new process with its instance id".into(),
        });
        let resident = &self.members[member].member;
        if expired && resident.has_ended() {
            let trigger = self.processes[process].trigger.unwrap_or(Trigger::Crash);
            let silent_since = Time::ZERO.max(cx.now - silence);
            let idle = waited as f64 * (cx.now - silent_since).as_secs_f64();
            // Its successor may have started, with its join still on the way.
            let is_back = resident.instance().is_some_and(|instance| {
                let mut others = self.members.rows().iter().map(|other| &other.member);
                others.any(|other| other.instance() == Some(instance) && !other.has_ended())
            });
            let expiry = Expiry {
                process,
                trigger,
                closed: resident.has_closed(),
                silent_since,
                idle,
                returned: is_back.then(|| cx.now - silent_since),
            };
            self.evidence.see_expiry(expiry, resident.instance());
        }
    }

    fn see_rebalance(&mut self, reason: Reason, cx: &mut Cx<'_>) {
        self.trigger = match reason {
            Reason::Joined(_) => Trigger::MemberJoin,
            Reason::Rejoined(_) => self.trigger,
            Reason::Removed(..) => Trigger::MemberLeave,
            Reason::TopicGrew => Trigger::TopicGrowth,
        };
        self.evidence.see_rebalance(cx.now);
        let pods = cx.pods;
        let name = |member: MemberId| pods.process_name(self.members[member].process);
        cx.note(Subject::Cluster, || match reason {
            Reason::Joined(member) => format!("a rebalance begins, because {} joins", name(member)),
            Reason::Rejoined(member) => {
                format!("another round begins, because {} joins again", name(member))
            }
            Reason::Removed(member, _) => {
                format!("a rebalance begins, because {} is gone", name(member))
            }
            Reason::TopicGrew => {
                "a rebalance begins, because the group has noticed new partitions".into()
            }
        });
    }

    fn see_barrier(&mut self, last: Option<MemberId>, cx: &mut Cx<'_>) {
        let last = last.map(|member| &self.members[member]);
        let (pods, generation) = (cx.pods, self.coordinator.generation());
        cx.note(Subject::Cluster, || match last {
            Some(last) => format!(
                "the join barrier opens for generation {generation}, having waited last for {}",
                pods.process_name(last.process)
            ),
            None => format!(
                "the join barrier opens for generation {generation}, after the initial delay"
            ),
        });
        if let Some(last) = last {
            let absent = last.member.has_ended()
                || self.processes[last.process].first_poll > self.evidence.rebalance_began;
            self.evidence.see_barrier(cx.now, last.process, absent, cx.ledger.units_down());
        }
    }
}

fn count(partitions: &[u32]) -> String {
    match partitions.len() {
        1 => "1 partition".into(),
        count => format!("{count} partitions"),
    }
}
