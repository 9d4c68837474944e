//! The classic client's way through a rebalance, eager or cooperative.

use rollcast_engine::{Span, Time};

use super::{Context, Member, Release};
use crate::assignors::Assignor;
use crate::config::Client;
use crate::profile::Profile;
use crate::protocol::{Claims, Refusal, Reply, Request};
use crate::sets::difference;

/// librdkafka keeps its joins this far apart, unless it has just revoked partitions.
const JOIN_INTERVAL: Span = Span::from_secs(1);

#[derive(Default)]
pub(super) struct Membership {
    phase: Phase,
    pub(super) generation: i64,
    pub(super) has_id: bool,
    pub(super) must_rejoin: bool,
    /// The answer to its JoinGroup or SyncGroup, which it reads at a poll.
    pub(super) answer: Option<Reply>,
    /// Its last assignment with that generation, for the sticky assignors.
    last: Claims,
    earliest_join: Time,
}

#[derive(Default, PartialEq, Eq)]
enum Phase {
    Stable,
    /// It waits for the commit that precedes a rejoin.
    Committing,
    /// Its next step is JoinGroup.
    #[default]
    Ready,
    Joining,
    Syncing,
    /// It has revoked what it must, and these are its new partitions.
    Gaining(Vec<u32>),
}

impl Membership {
    pub(super) fn start_settled(&mut self, partitions: &[u32]) {
        (self.phase, self.has_id) = (Phase::Stable, true);
        self.last.partitions = partitions.to_vec();
    }

    /// It has lost its partitions, and joins again with no commit.
    pub(super) fn start_over(&mut self) {
        (self.phase, self.answer) = (Phase::Ready, None);
    }

    pub(super) fn is_stable(&self) -> bool {
        self.phase == Phase::Stable && !self.must_rejoin
    }

    pub(super) fn is_in_generation(&self) -> bool {
        self.phase == Phase::Stable
    }

    pub(super) fn may_commit(&self) -> bool {
        matches!(self.phase, Phase::Stable | Phase::Committing | Phase::Gaining(_))
    }

    pub(super) fn awaits_barrier(&self) -> bool {
        self.phase == Phase::Joining && self.answer.is_none()
    }

    pub(super) fn has_stopped_fetching(&self, profile: &Profile) -> bool {
        self.phase == Phase::Committing && !profile.consumer.is_cooperative()
    }
}

impl Member {
    /// Takes one step, and says whether there was one to take.
    pub(super) fn classic_step(&mut self, cx: &mut Context<'_>) -> bool {
        if cx.now < self.step_at || self.lost {
            return false;
        }
        match &mut self.classic.phase {
            Phase::Stable if self.classic.must_rejoin => self.prepare_to_join(cx),
            Phase::Stable => return false,
            Phase::Committing => {
                if !self.profile.consumer.is_cooperative() {
                    self.commit_in_callback(cx);
                    self.release(self.reader.partitions(), Release::Revoked, cx);
                }
                self.classic.phase = Phase::Ready;
            }
            Phase::Ready if cx.now < self.classic.earliest_join => {
                self.wait(self.classic.earliest_join - cx.now, cx);
            }
            Phase::Ready => self.join(cx),
            Phase::Joining | Phase::Syncing => match self.classic.answer.take() {
                Some(answer) => self.read_answer(answer, cx),
                None => return false,
            },
            Phase::Gaining(partitions) => {
                let partitions = std::mem::take(partitions);
                self.classic.phase = Phase::Stable;
                self.gain(partitions, cx);
            }
        }
        true
    }

    fn prepare_to_join(&mut self, cx: &mut Context<'_>) {
        self.classic.phase = Phase::Committing;
        if !self.profile.consumer.is_cooperative() {
            self.reader.pause(cx.now, cx.log, &self.profile);
        }
        if let Some(latency) = self.auto_commit_latency() {
            self.commit(cx);
            self.wait(latency, cx);
        }
    }

    fn join(&mut self, cx: &mut Context<'_>) {
        let held = self.profile.consumer.is_cooperative();
        let partitions =
            if held { self.reader.partitions() } else { self.classic.last.partitions.clone() };
        let claims = Claims { partitions, generation: self.classic.last.generation, held };
        let identity = (!self.classic.has_id).then(|| Box::new(self.identity()));
        self.stop_heart(cx);
        self.heart.expect_news(false);
        cx.send(Request::Join(identity, claims));
        let classic = &mut self.classic;
        (classic.phase, classic.has_id, classic.must_rejoin) = (Phase::Joining, true, false);
        if self.profile.app.client == Client::Librdkafka {
            classic.earliest_join = cx.now + JOIN_INTERVAL;
        }
    }

    fn read_answer(&mut self, answer: Reply, cx: &mut Context<'_>) {
        match answer {
            Reply::Joined(generation) => {
                // This is what keeps the heartbeats of a group in phase.
                self.restart_heart(cx.now);
                (self.classic.phase, self.classic.generation) = (Phase::Syncing, generation);
                cx.send(Request::Sync(generation));
            }
            Reply::Synced(assignment) => self.apply(assignment, cx),
            Reply::Failed(Refusal::RebalanceInProgress) => self.classic.phase = Phase::Ready,
            Reply::Failed(refusal) => self.suffer(refusal, cx),
            Reply::Offered(_) | Reply::Rejected(_) => unreachable!("these answer heartbeats"),
        }
    }

    fn apply(&mut self, assignment: Vec<u32>, cx: &mut Context<'_>) {
        // A static member can inherit partitions of a topic that its revision has dropped.
        if !cx.log.topics_of(&assignment).all(|topic| self.profile.subscribes(topic)) {
            self.classic.phase = Phase::Ready;
            return;
        }
        self.classic.last.generation = self.classic.generation;
        if self.profile.consumer.assignors.contains(&Assignor::Sticky) {
            self.classic.last.partitions.clone_from(&assignment);
        } else {
            self.classic.last.partitions.clear();
        }
        if self.reader.is_empty() {
            self.classic.phase = Phase::Gaining(assignment);
            return;
        }
        if self.reader.holds_exactly(&assignment) {
            self.classic.phase = Phase::Gaining(Vec::new());
            return;
        }
        let held = self.reader.partitions();
        self.classic.phase = Phase::Gaining(difference(&assignment, &held).collect());
        let surplus: Vec<u32> = difference(&held, &assignment).collect();
        if !surplus.is_empty() {
            self.commit_in_callback(cx);
            self.release(surplus, Release::Revoked, cx);
            (self.classic.must_rejoin, self.classic.earliest_join) = (true, Time::ZERO);
        }
    }
}
