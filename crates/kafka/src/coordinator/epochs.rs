//! The consumer protocol (KIP-848): the coordinator sets targets, and each heartbeat moves its
//! sender one step towards its own. Classic members can take part.

use rollcast_engine::Time;

use super::message::{Output, Reason};
use super::roster::{Progress, Seat};
use super::targets::Targets;
use super::{Coordinator, State};
use crate::protocol::{Claims, Fatal, Identity, MemberId, Refusal, Reply};
use crate::sets::{Partitions, difference, intersects};
use crate::settings::Protocol;

impl Coordinator {
    #[inline(never)]
    pub(super) fn enter(
        &mut self,
        now: Time,
        member: MemberId,
        identity: Identity,
    ) -> Result<(), Refusal> {
        self.admits(&identity)?;
        if self.state != State::Reconciling {
            if !self.roster.is_empty() && !self.broker.migration.upgrades() {
                return Err(Refusal::Fatal(Fatal::MigrationRefused));
            }
            self.convert(now);
        }
        let holder = self.roster.namesake(&identity).map(|old| self.roster.seat(old));
        if holder.is_some_and(|seat| !seat.is_classic() && !seat.progress.away) {
            return Err(Refusal::Fatal(Fatal::UnreleasedInstance));
        }
        self.enrol(now, member, identity);
        self.renew(now, member, true);
        self.reconcile(now, member, Some(&[]));
        self.offer(member);
        Ok(())
    }

    /// A heartbeat, which says what its sender holds only if that has changed.
    #[inline(never)]
    pub(super) fn report(
        &mut self,
        now: Time,
        member: MemberId,
        owned: Option<&[u32]>,
    ) -> Result<(), Refusal> {
        self.roster.find(member)?;
        self.renew(now, member, true);
        if self.reconcile(now, member, owned) {
            self.offer(member);
        }
        Ok(())
    }

    /// A classic member's JoinGroup, which is answered at once.
    #[inline(never)]
    pub(super) fn join_without_barrier(
        &mut self,
        now: Time,
        member: MemberId,
        identity: Option<Identity>,
        claims: &Claims,
    ) {
        if let Some(identity) = identity {
            self.enrol(now, member, identity);
        }
        self.renew(now, member, false);
        self.reconcile(now, member, Some(if claims.held { &claims.partitions[..] } else { &[] }));
        let mut generation = self.roster.seat(member).progress.epoch;
        // A static member has replaced the last one of the new protocol.
        if self.roster.all_classic() && self.broker.migration.downgrades() {
            let at_rest = self.is_at_rest() && self.targets.epoch == self.generation;
            self.roster.seat_mut(member).progress.epoch = self.generation;
            self.revert();
            generation = self.generation;
            if !at_rest {
                self.rebalance(now, Reason::Joined(member));
            }
        }
        self.out.push(Output::Reply(member, Reply::Joined(generation), self.write));
    }

    fn enrol(&mut self, now: Time, member: MemberId, identity: Identity) {
        let Some(old) = self.roster.namesake(&identity) else {
            self.roster.insert(member, Seat::new(now, identity));
            return self.bump(Reason::Joined(member));
        };
        let previous = self.replace(old, member, identity.clone());
        let vote = |identity: &Identity| {
            let settings = &identity.settings;
            settings.remote_assignor.filter(|_| settings.protocol == Protocol::Consumer)
        };
        if previous.topics != identity.topics || vote(&previous) != vote(&identity) {
            self.bump(Reason::Joined(member));
        }
    }

    pub(super) fn step_away(&mut self, member: MemberId) {
        self.roster.seat_mut(member).progress.away = true;
        self.free_revoked(member);
    }

    /// Follows the removal of a member.
    pub(super) fn withdraw(&mut self, now: Time, seat: &Seat, reason: Reason) {
        for &partition in seat.assigned.iter().chain(seat.progress.revoking.iter()) {
            self.targets.taken[partition as usize] = false;
        }
        if self.roster.is_empty() {
            self.bump(reason);
            self.state = State::Empty;
        } else if self.roster.all_classic() && self.broker.migration.downgrades() {
            self.revert();
            self.rebalance(now, reason);
        } else {
            self.bump(reason);
            self.tell_awaiting();
        }
    }

    pub(super) fn bump(&mut self, reason: Reason) {
        self.generation += 1;
        self.out.push(Output::Rebalancing(reason));
        self.targets.wants_heartbeat = true;
        if self.roster.has_classic() {
            self.tell(Seat::is_classic);
        }
    }

    /// One heartbeat brings the targets up to date. Only then is it known whom they concern.
    pub(super) fn ask_for_heartbeat(&mut self) {
        let is_stale = self.state == State::Reconciling && self.targets.epoch < self.generation;
        if std::mem::take(&mut self.targets.wants_heartbeat) && is_stale {
            self.out.push(Output::NewsForAnyone);
        }
    }

    /// Turns a classic group into one of the consumer protocol, with its assignment as the target.
    pub(super) fn convert(&mut self, now: Time) {
        self.void_round(now);
        self.state = State::Reconciling;
        let epoch = self.generation;
        self.targets = Targets { epoch, ..Targets::default() };
        self.size_to_topics();
        self.roster.for_each(|_, _, seat| {
            seat.progress =
                Progress { epoch, target: seat.assigned.clone(), ..Progress::default() };
            for &partition in seat.assigned.iter() {
                self.targets.taken[partition as usize] = true;
            }
        });
        if std::mem::replace(&mut self.leader_refresh, Time::NEVER) != Time::NEVER {
            self.bump(Reason::TopicGrew);
        }
    }

    fn revert(&mut self) {
        self.state = State::Stable;
        let generation = self.generation;
        self.tell_outdated(|seat| seat.progress.epoch != generation);
        self.leader = self.roster.iter().min_by_key(|(_, seat)| seat.hash()).map(|(id, _)| id);
        self.roster.for_each(|_, _, seat| {
            (seat.progress, seat.deadline) = (Progress::default(), Time::NEVER);
        });
        self.tell(|_| true);
    }

    fn size_to_topics(&mut self) {
        let partitions = self.topics.last().map_or(0, |topic| topic.end as usize);
        self.targets.taken.resize(partitions, false);
    }

    pub(super) fn retarget(&mut self, now: Time) {
        let allowed = self.targets.computed.map(|last| last + self.broker.assignment_interval);
        if let Some(allowed) = allowed.filter(|&allowed| now < allowed) {
            self.targets.held_until = allowed;
            return self.arm(allowed);
        }
        let assignor = self.roster.elect_remote().unwrap_or(self.broker.assignors[0]);
        let targets = self.roster.assign(assignor, &self.topics, |seat| &seat.progress.target);
        let is_running = self.state == State::Reconciling;
        self.roster.for_each(|place, member, Seat { assigned, progress, .. }| {
            if let Some(target) = targets.of(place).filter(|&target| *target != *progress.target) {
                progress.target = target.into();
            } else if !progress.awaiting {
                return;
            }
            if is_running && (progress.awaiting || *assigned != progress.target) {
                self.out.push(Output::News(member));
            }
        });
        (self.targets.epoch, self.targets.computed) = (self.generation, Some(now));
        self.size_to_topics();
        debug_assert!(self.roster.is_exclusive());
    }

    /// Whether a classic member must rejoin to get on.
    pub(super) fn has_step_to_take(&self, member: MemberId) -> bool {
        let Progress { epoch, target, revoking, awaiting, .. } = &self.roster.seat(member).progress;
        let wanted = || difference(target, &self.roster.seat(member).assigned);
        *epoch < self.generation
            || !revoking.is_empty()
            || (*awaiting && wanted().all(|partition| !self.targets.taken[partition as usize]))
    }

    /// Takes one step for `member`, and says whether that changed its assignment.
    fn reconcile(&mut self, now: Time, member: MemberId, owned: Option<&[u32]>) -> bool {
        if self.targets.epoch < self.generation {
            self.retarget(now);
        }
        let still_holds = |partitions: &[u32]| {
            !partitions.is_empty() && owned.is_none_or(|owned| intersects(partitions, owned))
        };
        if still_holds(&self.roster.seat(member).progress.revoking) {
            return false;
        }
        self.free_revoked(member);

        let Seat { assigned, progress, deadline, identity, .. } = self.roster.seat_mut(member);
        if *assigned == progress.target {
            (progress.epoch, progress.awaiting) = (self.targets.epoch, false);
            return false;
        }
        progress.revoking = assigned.without(&progress.target);
        let shrank = !progress.revoking.is_empty();
        if shrank {
            *assigned = assigned.without(&progress.revoking);
        }
        if still_holds(&progress.revoking) {
            *deadline = now + identity.settings.max_poll_interval;
            let deadline = *deadline;
            self.arm(deadline);
            return true;
        }
        self.free_revoked(member);
        self.grant_free(member) || shrank
    }

    fn grant_free(&mut self, member: MemberId) -> bool {
        let Seat { assigned, progress, .. } = self.roster.seat_mut(member);
        let taken = &mut self.targets.taken;
        // It has given up all that is not in its target.
        let is_withheld = |&at: &u32| taken[at as usize];
        let withheld = Partitions::of(difference(&progress.target, assigned).filter(is_withheld));
        let has_grown = progress.target.len() - withheld.len() > assigned.len();
        if has_grown {
            *assigned = progress.target.without(&withheld);
            assigned.iter().for_each(|&at| taken[at as usize] = true);
        }
        progress.epoch = self.targets.epoch;
        progress.awaiting = assigned.len() < progress.target.len();
        if progress.awaiting && !self.targets.awaiting.contains(&member) {
            self.targets.awaiting.push(member);
        }
        has_grown
    }

    fn free_revoked(&mut self, member: MemberId) {
        let seat = self.roster.seat_mut(member);
        let freed = std::mem::take(&mut seat.progress.revoking);
        if freed.is_empty() {
            return;
        }
        seat.deadline = Time::NEVER;
        for &partition in freed.iter() {
            self.targets.taken[partition as usize] = false;
        }
        self.tell_awaiting();
    }

    fn tell_awaiting(&mut self) {
        let (roster, awaiting) = (&self.roster, &mut self.targets.awaiting);
        awaiting.retain(|&member| roster.find(member).is_ok_and(|seat| seat.progress.awaiting));
        awaiting.sort_by_key(|&member| roster.seat(member).member_id());
        awaiting.dedup();
        self.out.extend(awaiting.iter().map(|&member| Output::News(member)));
    }

    fn offer(&mut self, member: MemberId) {
        self.reply(member, Reply::Offered(self.roster.seat(member).assigned.clone()));
    }
}
