//! The classic client's way through a rebalance, eager or cooperative.

use rollcast_engine::Time;

use super::Member;
use super::membership::JoinState;
use super::message::{Context, Release};
use crate::assignors::Assignor;
use crate::protocol::{Claims, Refusal, Reply, Request};
use crate::sets::Partitions;

impl Member {
    /// Takes one step, and says whether there was one to take.
    #[inline]
    pub(super) fn classic_step(&mut self, cx: &mut Context<'_>) -> bool {
        if cx.now < self.not_before.step || self.is_lost {
            return false;
        }
        match self.classic.state {
            JoinState::Stable if self.classic.must_rejoin => self.prepare_to_join(cx),
            JoinState::Stable => return false,
            JoinState::Committing => {
                if !self.profile.is_cooperative {
                    self.revoke(self.reader.partitions(), cx);
                }
                self.classic.state = JoinState::Ready;
            }
            JoinState::Ready if cx.now < self.classic.earliest_join => {
                self.wait(self.classic.earliest_join - cx.now, cx);
            }
            JoinState::Ready => self.join(cx),
            JoinState::Joining | JoinState::Syncing => match self.classic.answer.take() {
                Some(answer) => self.read_answer(answer, cx),
                None => return false,
            },
            JoinState::Gaining => {
                let partitions = std::mem::take(&mut self.classic.gained);
                self.classic.state = JoinState::Stable;
                self.gain(partitions, cx);
            }
        }
        true
    }

    #[inline(never)]
    fn prepare_to_join(&mut self, cx: &mut Context<'_>) {
        self.classic.state = JoinState::Committing;
        if self.profile.is_librdkafka() {
            return;
        }
        if !self.profile.is_cooperative {
            self.reader.pause(cx.now, cx.log, &self.profile);
        }
        if let Some(latency) = self.auto_commit_latency() {
            self.commit(cx);
            self.wait(latency, cx);
        }
    }

    #[inline(never)]
    fn join(&mut self, cx: &mut Context<'_>) {
        let held = self.profile.is_cooperative;
        let partitions =
            if held { self.reader.partitions() } else { self.classic.last.partitions.clone() };
        let claims = Claims { partitions, generation: self.classic.last.generation, held };
        let identity = (!self.classic.has_id).then(|| Box::new(self.identity()));
        self.stop_heartbeats(cx);
        self.heartbeat.expect_news(false);
        cx.send(Request::Join(identity, claims));
        let classic = &mut self.classic;
        (classic.state, classic.has_id, classic.must_rejoin) = (JoinState::Joining, true, false);
        self.commits.is_outdated = false;
        if self.profile.is_librdkafka() {
            let draw = self.jitter.next();
            self.classic.earliest_join = cx.now + self.profile.timing.join_interval.sample(draw);
        }
    }

    #[inline(never)]
    fn read_answer(&mut self, answer: Reply, cx: &mut Context<'_>) {
        match answer {
            Reply::Joined(generation) => {
                self.resume_heartbeats(cx.now);
                (self.classic.state, self.classic.generation) = (JoinState::Syncing, generation);
                cx.send(Request::Sync(generation));
            }
            Reply::Synced(assignment) => self.apply(assignment, cx),
            Reply::Failed(Refusal::RebalanceInProgress) => {
                let draw = self.jitter.next();
                self.classic.earliest_join =
                    cx.now + self.profile.timing.rejoin_backoff.sample(draw);
                self.classic.state = JoinState::Ready;
            }
            Reply::Failed(refusal) => self.handle_refusal(refusal, cx),
            Reply::Offered(_) | Reply::Rejected(_) | Reply::Committed(_) => {
                unreachable!("these answer neither a join nor a sync")
            }
        }
    }

    fn apply(&mut self, assignment: Partitions, cx: &mut Context<'_>) {
        // A static member can inherit partitions of a topic that its revision has dropped.
        let is_unchanged = self.reader.holds_exactly(&assignment);
        let subscribes = |topic| self.profile.subscribes(topic);
        if !is_unchanged && !cx.log.topics_of(&assignment).all(subscribes) {
            self.classic.state = JoinState::Ready;
            return;
        }
        let remembers = self.profile.consumer.assignors.contains(&Assignor::Sticky);
        self.classic.last.partitions =
            if remembers { assignment.clone() } else { Partitions::default() };
        self.classic.last.generation = self.classic.generation;
        self.classic.state = JoinState::Gaining;
        if self.reader.is_empty() {
            self.classic.gained = assignment;
        } else if is_unchanged {
            self.classic.gained = Partitions::default();
        } else {
            let held = self.reader.partitions();
            self.classic.gained = assignment.without(&held);
            let surplus = held.without(&assignment);
            if !surplus.is_empty() {
                self.revoke(surplus, cx);
                self.classic.must_rejoin = true;
            }
        }
    }

    /// librdkafka commits what it has revoked, and may then join at once.
    #[inline(never)]
    fn revoke(&mut self, partitions: Partitions, cx: &mut Context<'_>) {
        if self.profile.is_librdkafka() && !partitions.is_empty() {
            self.classic.earliest_join = cx.now + self.commit_latency();
        }
        self.commit_in_callback(cx);
        self.release(partitions, Release::Revoked, cx);
    }

    /// A Java member's timer starts again, which keeps the heartbeats of a group in phase.
    /// librdkafka's runs on from the last heartbeat.
    fn resume_heartbeats(&mut self, now: Time) {
        let interval = self.profile.consumer.heartbeat_interval;
        let on_time = self
            .heartbeat
            .last_beat()
            .filter(|&last| self.profile.is_librdkafka() && now < last + interval);
        self.classic.owes_heartbeat |= self.profile.is_librdkafka() && on_time.is_none();
        self.restart_heartbeats(on_time.unwrap_or(now));
    }

    /// A heartbeat that fell due during the join goes out right after the sync.
    pub(super) fn send_owed_heartbeat(&mut self, cx: &mut Context<'_>) {
        if std::mem::take(&mut self.classic.owes_heartbeat) && self.heartbeat.is_running() {
            self.restart_heartbeats(cx.now);
            cx.send(Request::Heartbeat(self.classic.generation));
        }
    }
}
