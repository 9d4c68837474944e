//! The group coordinator: sessions, and the two protocols that share them.
//!
//! Heartbeats that would change nothing are never sent. The coordinator says [`Output::News`] when
//! a member's next one would, and the member says [`Request::Quiet`] when they stop. Likewise a
//! member's routine commits are implied, until the coordinator says [`Output::Outdated`].

mod classic;
mod epochs;
mod message;
mod partition;
mod roster;
mod targets;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use rollcast_engine::{Draw, Mailbox, Span, Time};

pub(crate) use self::message::{Awaited, Output, Reason, Removal};
use self::roster::{Roster, Seat};
use self::targets::Targets;
use crate::protocol::{Claims, Fatal, Identity, MemberId, Positions, Refusal, Reply, Request};
use crate::sets::Partitions;
use crate::settings::{Broker, Protocol};

pub(crate) struct Coordinator {
    broker: Arc<Broker>,
    /// How long a write to the group's log takes.
    write: Span,
    /// False while the watermark of that log stands still.
    is_writable: bool,
    implies_heartbeats: bool,
    topics: Vec<Range<u32>>,
    roster: Roster,
    state: State,
    /// The generation, or the group epoch.
    generation: i64,
    leader: Option<MemberId>,
    /// Classic: how many members have a request parked.
    parked: usize,
    /// Classic: when the leader will notice new partitions.
    leader_refresh: Time,
    /// Requests that wait behind a parked one of the same member.
    queued: Vec<(MemberId, Request)>,
    targets: Targets,
    alarm: Time,
    out: Mailbox<Output>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Empty,
    /// The first members of an empty group wait for others, who start the wait again.
    Gathering {
        until: Time,
        deadline: Time,
        grew: bool,
    },
    /// Collecting JoinGroups.
    Preparing {
        deadline: Time,
    },
    /// Waiting for the leader's assignment, and then until it is `written` to the log.
    Completing {
        written: Time,
    },
    Stable,
    /// The consumer protocol, in which each member moves on its own.
    Reconciling,
}

impl Coordinator {
    pub(crate) fn new(
        broker: Arc<Broker>,
        write: Span,
        topics: Vec<Range<u32>>,
        implies_heartbeats: bool,
    ) -> Self {
        Self {
            broker,
            write,
            is_writable: true,
            implies_heartbeats,
            topics,
            roster: Roster::default(),
            state: State::Empty,
            generation: 0,
            leader: None,
            parked: 0,
            leader_refresh: Time::NEVER,
            queued: Vec::new(),
            targets: Targets::default(),
            alarm: Time::NEVER,
            out: Mailbox::default(),
        }
    }

    /// Starts from a stable group of all that it would admit, in generation 0. There is at least one.
    pub(crate) fn establish(&mut self, members: Vec<(MemberId, Identity)>, leader: Draw) {
        for (member, identity) in members {
            if self.roster.namesake(&identity).is_none() && self.admits(&identity).is_ok() {
                let seat =
                    Seat::new(Time::ZERO - identity.settings.heartbeat_interval * 2, identity);
                self.roster.insert(member, Seat { beating: self.implies_heartbeats, ..seat });
            }
        }
        self.leader = self.roster.iter().nth(leader.below(self.roster.len())).map(|(id, _)| id);
        if self.roster.all_classic() {
            self.state = State::Stable;
            self.run_assignor();
        } else {
            self.retarget(Time::ZERO);
            self.roster.for_each(|_, _, seat| seat.assigned = seat.progress.target.clone());
            self.convert(Time::ZERO);
        }
        self.roster.for_each(|_, _, seat| {
            seat.claims = Claims { partitions: seat.assigned.clone(), generation: 0, held: true };
        });
    }

    #[inline]
    pub(crate) fn handle(&mut self, now: Time, member: MemberId, request: &Request) {
        self.serve(now, member, request);
        if !self.queued.is_empty() {
            self.serve_queued(now);
        }
        self.ask_for_heartbeat();
    }

    /// A broker serves one request of a connection at a time, so nothing overtakes a parked one.
    #[cold]
    fn serve_queued(&mut self, now: Time) {
        let is_parked = |roster: &Roster, member| roster.find(member).is_ok_and(|seat| seat.parked);
        while let Some(place) =
            self.queued.iter().position(|&(member, _)| !is_parked(&self.roster, member))
        {
            let (member, request) = self.queued.remove(place);
            self.serve(now, member, &request);
        }
    }

    fn serve(&mut self, now: Time, member: MemberId, request: &Request) {
        let (seated, parked) =
            self.roster.find(member).map_or((false, false), |seat| (true, seat.parked));
        match *request {
            Request::Commit { .. } | Request::Leave if parked => {
                self.queued.push((member, request.clone()))
            }
            Request::Commit { generation, ref offsets, awaited } => {
                let result = self.check_commit(member, generation);
                if result.is_ok() {
                    self.accept_commit(now, member, offsets);
                }
                if awaited || result.is_err() {
                    self.reply(member, Reply::Committed(result));
                }
            }
            Request::Join(ref identity, ref claims) => {
                if let Err(refusal) = self.join(now, member, identity.as_deref(), claims) {
                    self.reply(member, Reply::Failed(refusal));
                }
            }
            Request::Sync(generation) => {
                if let Err(refusal) = self.sync(now, member, generation) {
                    self.reply(member, Reply::Failed(refusal));
                }
            }
            Request::Heartbeat(generation) => {
                let result = self.heartbeat(now, member, generation);
                self.answer_heartbeat(member, result);
            }
            Request::Enter(ref identity) => {
                let result = self.enter(now, member, Identity::clone(identity));
                self.answer_heartbeat(member, result);
            }
            Request::Confirm(ref owned) => {
                let result = self.report(now, member, Some(owned));
                self.answer_heartbeat(member, result);
            }
            Request::Leave if seated => self.remove(now, member, Removal::Left),
            Request::StepAway if seated => self.step_away(member),
            Request::Quiet(last) if seated => {
                self.renew(last, member, false);
                // The heartbeat that was asked for may have been this member's.
                self.targets.wants_heartbeat = true;
            }
            Request::Leave | Request::StepAway | Request::Quiet(_) => {}
        }
    }

    /// Acts on every deadline that has passed. An alarm that is no longer needed does nothing.
    pub(crate) fn wake(&mut self, now: Time) {
        if now < self.alarm {
            return;
        }
        loop {
            let due = |(member, seat): (MemberId, &Seat)| {
                let expired = (seat.expires_at() <= now).then_some(Removal::Expired);
                Some((member, expired.or((seat.deadline <= now).then_some(Removal::Late))?))
            };
            let Some((member, removal)) = self.roster.iter().find_map(due) else { break };
            self.remove(now, member, removal);
        }
        self.pass_classic_deadlines(now);
        self.serve_queued(now);
        if self.targets.held_until <= now {
            self.targets.held_until = Time::NEVER;
            self.targets.wants_heartbeat = true;
            self.tell(Seat::is_classic);
        }
        self.ask_for_heartbeat();
        let seats = self.roster.iter().map(|(_, seat)| seat.expires_at().min(seat.deadline));
        let next = seats.fold(self.classic_deadline().min(self.targets.held_until), Time::min);
        self.alarm = Time::NEVER;
        self.arm(next);
    }

    /// Topics gained partitions. A classic leader sees that at its next metadata refresh.
    pub(crate) fn grow(&mut self, now: Time, topics: Vec<Range<u32>>, phase: Draw) {
        self.topics = topics;
        if self.state == State::Reconciling {
            self.bump(Reason::TopicGrew);
            self.ask_for_heartbeat();
        } else if let Some(leader) = self.leader {
            let age = self.roster.seat(leader).identity.settings.metadata_refresh;
            self.leader_refresh = self.leader_refresh.min(now + phase.within(age));
            self.arm(self.leader_refresh);
        }
    }

    /// Moves what the coordinator has to say into `outputs`, which must be empty.
    pub(crate) fn take_outputs(&mut self, outputs: &mut Mailbox<Output>) {
        std::mem::swap(&mut self.out, outputs);
    }

    /// A commit renews a classic member's session.
    fn accept_commit(&mut self, now: Time, member: MemberId, offsets: &Positions) {
        let seat = self.roster.seat_mut(member);
        if seat.is_classic() {
            seat.renewed = now;
        }
        self.out.push(Output::Committed(offsets.clone()));
    }

    fn check_commit(&self, member: MemberId, generation: i64) -> Result<(), Refusal> {
        self.check_generation(member, generation)?;
        match self.state {
            State::Completing { .. } => Err(Refusal::RebalanceInProgress),
            _ => Ok(()),
        }
    }

    /// The partitions promised to `member`, if it has a seat.
    pub(crate) fn assignment(&self, member: MemberId) -> Option<&Partitions> {
        self.roster.find(member).ok().map(|seat| &seat.assigned)
    }

    pub(crate) fn has_outputs(&self) -> bool {
        self.out.has_unread()
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = MemberId> {
        self.roster.iter().map(|(member, _)| member)
    }

    pub(crate) fn size(&self) -> usize {
        self.roster.len()
    }

    /// The member that assigns. Under the consumer protocol there is none.
    pub(crate) fn leader(&self) -> Option<MemberId> {
        self.leader.filter(|_| self.state != State::Reconciling)
    }

    pub(crate) fn generation(&self) -> i64 {
        self.generation
    }

    /// Whether no rebalance runs, and none is bound to come.
    pub(crate) fn is_at_rest(&self) -> bool {
        let done = |seat: &Seat| match self.state {
            State::Reconciling => seat.progress.revoking.is_empty() && !seat.progress.awaiting,
            _ => self.state == State::Stable && self.leader_refresh == Time::NEVER,
        };
        self.roster.iter().all(|(_, seat)| done(seat))
    }

    fn admits(&self, identity: &Identity) -> Result<(), Refusal> {
        let settings = &identity.settings;
        let classic = settings.protocol == Protocol::Classic;
        let limit = if classic && self.state != State::Reconciling {
            self.broker.max_size
        } else {
            self.broker.consumer_max_size
        };
        if classic && self.roster.first_shared(&settings.assignors).is_none() {
            Err(Refusal::Fatal(Fatal::NoSharedAssignor))
        } else if self.roster.len() >= limit && self.roster.namesake(identity).is_none() {
            Err(Refusal::Fatal(Fatal::GroupFull))
        } else {
            Ok(())
        }
    }

    fn check_generation(&self, member: MemberId, generation: i64) -> Result<&Seat, Refusal> {
        let seat = self.roster.find(member)?;
        let current = match self.state {
            // The consumer protocol's client follows its epoch by itself.
            State::Reconciling if !seat.is_classic() => generation,
            State::Reconciling => seat.progress.epoch,
            _ => self.generation,
        };
        if generation == current { Ok(seat) } else { Err(Refusal::IllegalGeneration) }
    }

    fn heartbeat(&mut self, now: Time, member: MemberId, generation: i64) -> Result<(), Refusal> {
        if !self.check_generation(member, generation)?.is_classic() {
            return self.report(now, member, None);
        }
        self.renew(now, member, true);
        let must_rejoin = match self.state {
            State::Gathering { .. } | State::Preparing { .. } => true,
            State::Reconciling => self.has_step_to_take(member),
            State::Empty | State::Completing { .. } | State::Stable => false,
        };
        if must_rejoin { Err(Refusal::RebalanceInProgress) } else { Ok(()) }
    }

    fn answer_heartbeat(&mut self, member: MemberId, result: Result<(), Refusal>) {
        if let Err(refusal) = result {
            self.reply(member, Reply::Rejected(refusal));
        }
    }

    /// Restarts a session at `time`, and notes whether heartbeats follow.
    #[inline]
    fn renew(&mut self, time: Time, member: MemberId, beating: bool) {
        let seat = self.roster.seat_mut(member);
        seat.renewed = seat.renewed.max(time);
        seat.beating = beating && self.implies_heartbeats;
        let expires_at = seat.expires_at();
        self.arm(expires_at);
    }

    #[inline(never)]
    fn remove(&mut self, now: Time, member: MemberId, removal: Removal) {
        let seat = self.unseat(now, member, removal);
        let reason = Reason::Removed(member, removal);
        if self.state == State::Reconciling {
            self.withdraw(now, &seat, reason);
        } else {
            self.rebalance(now, reason);
            self.open_barrier_if_complete(now, Awaited { member, removal: Some(removal) });
        }
    }

    fn unseat(&mut self, now: Time, member: MemberId, removal: Removal) -> Seat {
        self.refuse_parked(member, Refusal::UnknownMember);
        let seat = self.roster.remove(member);
        if self.leader == Some(member) {
            self.leader = self.roster.iter().min_by_key(|(_, seat)| seat.hash()).map(|(id, _)| id);
        }
        self.out.extend([
            Output::Unseated(member, removal, now - seat.renewed),
            Output::Outdated(member),
        ]);
        seat
    }

    /// A static member's new process takes over its seat. Returns the identity that it had.
    fn replace(&mut self, old: MemberId, new: MemberId, identity: Identity) -> Identity {
        self.refuse_parked(old, Refusal::Fatal(Fatal::Fenced));
        if self.leader == Some(old) {
            self.leader = Some(new);
        }
        if old != new {
            self.out.extend([
                Output::Unseated(old, Removal::Replaced, Span::ZERO),
                Output::Outdated(old),
            ]);
        }
        let previous = self.roster.replace(old, new, identity);
        let progress = &mut self.roster.seat_mut(new).progress;
        progress.away = false;
        self.targets.awaiting.extend(progress.awaiting.then_some(new));
        previous
    }

    fn refuse_parked(&mut self, member: MemberId, refusal: Refusal) {
        if std::mem::take(&mut self.roster.seat_mut(member).parked) {
            self.parked -= 1;
            self.reply(member, Reply::Failed(refusal));
        }
    }

    fn tell(&mut self, concerned: impl Fn(&Seat) -> bool) {
        let members = self.roster.iter().filter(|(_, seat)| concerned(seat));
        self.out.extend(members.map(|(member, _)| Output::News(member)));
    }

    fn tell_outdated(&mut self, concerned: impl Fn(&Seat) -> bool) {
        let members = self.roster.iter().filter(|(_, seat)| concerned(seat));
        self.out.extend(members.map(|(member, _)| Output::Outdated(member)));
    }

    #[inline(always)]
    fn reply(&mut self, member: MemberId, reply: Reply) {
        self.out.push(Output::Reply(member, reply, Span::ZERO));
    }

    fn arm(&mut self, at: Time) {
        if at < self.alarm {
            self.alarm = at;
            self.out.push(Output::Alarm(at));
        }
    }
}
