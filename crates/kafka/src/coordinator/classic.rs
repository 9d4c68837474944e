//! The classic protocol: all members join, the leader assigns, all members sync.

use rollcast_engine::{Span, Time};

use super::message::{Awaited, Output, Reason, Removal};
use super::roster::Seat;
use super::{Coordinator, State};
use crate::assignors::Assignor;
use crate::protocol::{Claims, Identity, MemberId, Refusal, Reply};

impl Coordinator {
    pub(super) fn join(
        &mut self,
        now: Time,
        member: MemberId,
        identity: Option<&Identity>,
        claims: &Claims,
    ) -> Result<(), Refusal> {
        match identity {
            Some(identity) => self.admits(identity)?,
            None => drop(self.roster.find(member)?),
        }
        if self.state == State::Reconciling {
            self.join_without_barrier(now, member, identity.cloned(), claims);
            return Ok(());
        }
        let (reason, seamless) = match identity {
            Some(identity) => {
                (Reason::Joined(member), self.seat_newcomer(now, member, identity.clone()))
            }
            None => (Reason::Rejoined(member), false),
        };
        let seat = self.roster.seat_mut(member);
        (seat.claims, seat.beating) = (claims.clone(), false);
        if seamless {
            self.renew(now, member, false);
            self.out.push(Output::Reply(member, Reply::Joined(self.generation), self.write));
            return Ok(());
        }
        self.rebalance(now, reason);
        self.park(member);
        self.open_barrier_if_complete(now, Awaited { member, removal: None });
        Ok(())
    }

    /// Says whether the newcomer is a static member that can carry on with no rebalance.
    #[inline(never)]
    fn seat_newcomer(&mut self, now: Time, member: MemberId, identity: Identity) -> bool {
        if let Some(old) = self.roster.namesake(&identity) {
            let votes_alike =
                self.roster.seat(old).identity.settings.assignors == identity.settings.assignors;
            let vote = (!votes_alike).then(|| self.vote());
            self.replace(old, member, identity);
            return self.state == State::Stable && vote.is_none_or(|vote| vote == self.vote());
        }
        self.roster.insert(member, Seat::new(now, identity));
        self.leader.get_or_insert(member);
        if let State::Gathering { grew, .. } = &mut self.state {
            // The old coordinator extends the wait only for a group that has never had members.
            *grew = self.generation == 0 || !self.broker.has_old_coordinator();
        }
        false
    }

    pub(super) fn sync(
        &mut self,
        now: Time,
        member: MemberId,
        generation: i64,
    ) -> Result<(), Refusal> {
        self.check_generation(member, generation)?;
        self.renew(now, member, true);
        match self.state {
            State::Empty | State::Gathering { .. } | State::Preparing { .. } => {
                return Err(Refusal::RebalanceInProgress);
            }
            State::Completing { .. } => {
                self.park(member);
                if self.leader == Some(member) {
                    self.state = State::Completing { written: now + self.write };
                    self.arm(now + self.write);
                }
            }
            State::Stable | State::Reconciling => {
                self.reply(member, Reply::Synced(self.roster.seat(member).assigned.clone()));
            }
        }
        if self.state != State::Reconciling {
            self.roster.seat_mut(member).deadline = Time::NEVER;
        }
        Ok(())
    }

    /// Starts collecting JoinGroups, unless that is under way.
    #[inline]
    pub(super) fn rebalance(&mut self, now: Time, reason: Reason) {
        if !matches!(self.state, State::Gathering { .. } | State::Preparing { .. }) {
            self.prepare_rebalance(now, reason);
        }
    }

    #[inline(never)]
    fn prepare_rebalance(&mut self, now: Time, reason: Reason) {
        let deadline = now + self.roster.rebalance_timeout();
        self.out.push(Output::Rebalancing(reason));
        self.state = match self.state {
            State::Empty => {
                let until = deadline.min(now + self.broker.initial_delay);
                State::Gathering { until, deadline, grew: false }
            }
            _ => State::Preparing { deadline },
        };
        self.void_round(now);
        self.tell(|_| true);
        self.arm(self.classic_deadline());
    }

    /// Fails every parked request.
    pub(super) fn void_round(&mut self, now: Time) {
        self.roster.for_each(|_, _, seat| seat.deadline = Time::NEVER);
        self.answer_parked(now, |_| Reply::Failed(Refusal::RebalanceInProgress));
    }

    pub(super) fn open_barrier_if_complete(&mut self, now: Time, last: Awaited) {
        let complete = match self.state {
            State::Preparing { .. } => self.parked == self.roster.len(),
            State::Gathering { .. } => self.roster.is_empty(),
            _ => false,
        };
        if complete {
            self.open_barrier(now, Some(last));
        }
    }

    #[inline(never)]
    fn open_barrier(&mut self, now: Time, last: Option<Awaited>) {
        let timeout = self.roster.rebalance_timeout();
        if !self.leader.is_some_and(|leader| self.roster.seat(leader).parked) {
            let joined = self.roster.iter().filter(|(_, seat)| seat.parked);
            self.leader = joined.min_by_key(|(_, seat)| seat.hash()).map(|(member, _)| member);
        }
        if self.leader.is_none() && !self.roster.is_empty() {
            self.state = State::Preparing { deadline: now + timeout };
            return self.arm(now + timeout);
        }
        self.generation += 1;
        self.out.push(Output::BarrierOpened(last));
        if self.roster.is_empty() {
            self.state = State::Empty;
            return;
        }
        self.state = State::Completing { written: Time::NEVER };
        self.tell_outdated(|seat| !seat.parked);
        self.roster.for_each(|_, _, seat| (seat.renewed, seat.deadline) = (now, now + timeout));
        self.arm(now + timeout);
        let generation = self.generation;
        self.answer_parked(now, |_| Reply::Joined(generation));
    }

    pub(super) fn classic_deadline(&self) -> Time {
        match self.state {
            State::Completing { .. } if !self.is_writable => Time::NEVER,
            State::Gathering { until: time, .. }
            | State::Preparing { deadline: time }
            | State::Completing { written: time } => time,
            State::Stable => self.leader_refresh,
            State::Empty | State::Reconciling => Time::NEVER,
        }
    }

    pub(super) fn pass_classic_deadlines(&mut self, now: Time) {
        if now < self.classic_deadline() {
            return;
        }
        match self.state {
            State::Gathering { deadline, grew: true, .. } => {
                let until = deadline.min(now + self.broker.initial_delay);
                self.state = State::Gathering { until, deadline, grew: false };
            }
            State::Gathering { .. } | State::Preparing { .. } => {
                let missing = self.roster.iter().filter(|(_, seat)| !seat.parked);
                let missing: Vec<_> =
                    missing.map(|(id, seat)| (id, seat.identity.instance.is_none())).collect();
                for &(member, _) in missing.iter().filter(|(_, dynamic)| *dynamic) {
                    self.unseat(now, member, Removal::Late);
                }
                let removal = Some(Removal::Late);
                self.open_barrier(
                    now,
                    missing.first().map(|&(member, _)| Awaited { member, removal }),
                );
            }
            State::Completing { .. } => {
                self.state = State::Stable;
                self.run_assignor();
                self.answer_parked(now, |seat| Reply::Synced(seat.assigned.clone()));
            }
            State::Stable => {
                // It is the leader that has noticed, so it need not wait for a heartbeat.
                self.rebalance(now, Reason::TopicGrew);
                let rejoin = Reply::Rejected(Refusal::RebalanceInProgress);
                self.out
                    .extend(self.leader.map(|leader| Output::Reply(leader, rejoin, Span::ZERO)));
            }
            State::Empty | State::Reconciling => {}
        }
    }

    pub(super) fn run_assignor(&mut self) {
        let assignor = self.vote().expect("every member was admitted with a shared assignor");
        let counts = |seat: &Seat| seat.claims.held || assignor == Assignor::Sticky;
        let assignment = self.roster.assign(assignor, &self.topics, |seat| {
            if counts(seat) { &seat.claims.partitions[..] } else { &[] }
        });
        self.roster.for_each(|place, _, seat| match assignment.of(place) {
            Some(partitions) => seat.assigned.set(partitions),
            None if counts(seat) => seat.assigned = seat.claims.partitions.clone(),
            None => seat.assigned.set(&[]),
        });
        self.leader_refresh = Time::NEVER;
        debug_assert!(self.roster.is_exclusive());
    }

    fn vote(&self) -> Option<Assignor> {
        self.roster.elect()
    }

    fn park(&mut self, member: MemberId) {
        if !std::mem::replace(&mut self.roster.seat_mut(member).parked, true) {
            self.parked += 1;
        }
    }

    /// Each answer restarts its member's session.
    fn answer_parked(&mut self, now: Time, answer: impl Fn(&Seat) -> Reply) {
        if std::mem::take(&mut self.parked) == 0 {
            return;
        }
        let mut first_expiry = Time::NEVER;
        self.roster.for_each(|_, member, seat| {
            if std::mem::take(&mut seat.parked) {
                seat.renewed = now;
                first_expiry = first_expiry.min(seat.expires_at());
                self.out.push(Output::Reply(member, answer(seat), Span::ZERO));
            }
        });
        self.arm(first_expiry);
    }
}
