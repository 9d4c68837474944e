//! The consumer protocol's client: heartbeats bring assignments, and polls run the callbacks.

use rollcast_engine::Span;

use super::{Context, Member, Release};
use crate::protocol::Request;
use crate::sets::difference;

#[derive(Default)]
pub(super) struct Membership {
    phase: Phase,
    /// The latest assignment from the coordinator that it has not begun to apply.
    offered: Option<Vec<u32>>,
    /// The assignment that it is applying.
    applying: Vec<u32>,
    /// Whether it joined during the poll that is now waiting.
    just_entered: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Outside,
    Stable,
    /// Its next step is the revoke callback.
    Revoking,
    /// That callback has run, and the poll is about to return.
    Revoked,
    Assigning,
    Confirming,
}

impl Membership {
    pub(super) fn start_settled(&mut self) {
        self.phase = Phase::Stable;
    }

    pub(super) fn start_over(&mut self) {
        *self = Self::default();
    }

    pub(super) fn is_stable(&self) -> bool {
        self.phase == Phase::Stable && self.offered.is_none()
    }
}

impl Member {
    pub(super) fn receive_offer(&mut self, partitions: Vec<u32>, cx: &mut Context<'_>) {
        self.epochs.offered = Some(partitions);
        self.begin_reconciling(cx);
    }

    /// The background thread starts on an offer, with an auto-commit. Nothing wakes that thread
    /// while the application is in a batch, so the commit goes out with the next heartbeat or poll.
    fn begin_reconciling(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(offered) = self.epochs.offered.take_if(|_| self.epochs.phase == Phase::Stable)
        else {
            return false;
        };
        (self.epochs.applying, self.epochs.phase) = (offered, Phase::Revoking);
        let commit = self.auto_commit_latency();
        let wait = match (self.thread.batch_end(), commit) {
            (Some(poll), Some(latency)) => {
                poll.min(self.heart.next_beat(cx.now)) - cx.now + latency
            }
            (Some(_), None) => Span::ZERO,
            (None, _) if std::mem::take(&mut self.epochs.just_entered) => self.poll_length(cx),
            (None, _) => {
                let poll = self.poll_length(cx);
                commit.unwrap_or_default() + self.draw().within(poll)
            }
        };
        self.wait(wait, cx);
        true
    }

    /// Takes one step, and says whether there was one to take.
    pub(super) fn epochs_step(&mut self, cx: &mut Context<'_>) -> bool {
        if cx.now < self.step_at {
            return false;
        }
        match self.epochs.phase {
            Phase::Outside => {
                (self.epochs.phase, self.epochs.just_entered) = (Phase::Stable, true);
                self.restart_heart(cx.now);
                cx.send(Request::Enter(Box::new(self.identity())));
            }
            Phase::Stable => return self.begin_reconciling(cx),
            Phase::Revoking => {
                let surplus: Vec<u32> =
                    difference(&self.reader.partitions(), &self.epochs.applying).collect();
                self.epochs.phase =
                    if surplus.is_empty() { Phase::Assigning } else { Phase::Revoked };
                self.commit(cx);
                self.release(surplus, Release::Revoked, cx);
            }
            Phase::Revoked => {
                self.epochs.phase = Phase::Assigning;
                let poll = self.poll_length(cx);
                self.wait(poll, cx);
            }
            Phase::Assigning => {
                self.epochs.phase = Phase::Confirming;
                let gained = difference(&self.epochs.applying, &self.reader.partitions()).collect();
                self.gain(gained, cx);
            }
            Phase::Confirming => {
                self.epochs.phase = Phase::Stable;
                self.restart_heart(cx.now);
                cx.send(Request::Confirm(std::mem::take(&mut self.epochs.applying)));
            }
        }
        true
    }

    /// How long an idle poll lasts: until its timeout, or the next record.
    fn poll_length(&mut self, cx: &Context<'_>) -> Span {
        let draw = self.draw();
        let next_record = Span::from_secs_f64(1.0 / self.reader.rate(cx.log));
        self.profile.timing.poll.sample(draw).min(next_record).max(Span::TICK)
    }
}
