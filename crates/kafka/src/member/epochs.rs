//! The consumer protocol's client: heartbeats bring assignments, and polls run the callbacks.

use rollcast_engine::{Span, Time};

use super::Member;
use super::membership::EpochState;
use super::message::{Context, Release};
use crate::protocol::Request;
use crate::sets::Partitions;

impl Member {
    /// When it will next send a heartbeat of the consumer protocol, if it does.
    pub(crate) fn next_epoch_heartbeat(&self, now: Time) -> Option<Time> {
        (!self.is_classic() && self.heartbeat.is_running()).then(|| self.heartbeat.next_beat(now))
    }

    pub(super) fn receive_offer(&mut self, partitions: Partitions, cx: &mut Context<'_>) {
        (self.epochs.offered, self.epochs.is_entering) = (Some(partitions), false);
        self.begin_reconciling(cx);
    }

    /// The background thread starts on an offer, with an auto-commit. Nothing wakes that thread
    /// while the application is in a batch, so the commit goes out with the next heartbeat or poll.
    fn begin_reconciling(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(offered) =
            self.epochs.offered.take_if(|_| self.epochs.state == EpochState::Stable)
        else {
            return false;
        };
        (self.epochs.applying, self.epochs.state) = (offered, EpochState::Revoking);
        // librdkafka queues the callback, which wakes an idle poll.
        if self.profile.is_librdkafka() {
            return true;
        }
        let commit = self.auto_commit_latency();
        let wait = match (self.thread.batch_end(), commit) {
            (Some(poll), Some(latency)) => {
                poll.min(self.heartbeat.next_beat(cx.now)) - cx.now + latency
            }
            (Some(_), None) => Span::ZERO,
            (None, _) if cx.now < self.epochs.first_poll_ends => {
                self.epochs.first_poll_ends - cx.now
            }
            // The answer waits for a write to the log, and the callback for a whole poll.
            (None, _) => {
                let draw = self.jitter.next();
                self.commit_latency()
                    + commit.unwrap_or_default()
                    + self.profile.timing.poll.sample(draw)
            }
        };
        self.wait(wait, cx);
        true
    }

    /// Takes one step, and says whether there was one to take.
    #[inline(never)]
    pub(super) fn epochs_step(&mut self, cx: &mut Context<'_>) -> bool {
        if cx.now < self.not_before.step {
            return false;
        }
        match self.epochs.state {
            EpochState::Outside => {
                (self.epochs.state, self.epochs.is_entering) = (EpochState::Stable, true);
                self.commits.is_outdated = false;
                self.restart_heartbeats(cx.now);
                cx.send(Request::Enter(Box::new(self.identity())));
            }
            EpochState::Stable => return self.begin_reconciling(cx),
            EpochState::Revoking => {
                let surplus = self.reader.partitions().without(&self.epochs.applying);
                self.epochs.state =
                    if surplus.is_empty() { EpochState::Assigning } else { EpochState::Revoked };
                self.commit(cx);
                self.release(surplus, Release::Revoked, cx);
            }
            EpochState::Revoked => {
                self.epochs.state = EpochState::Assigning;
                let wait = if self.profile.is_librdkafka() {
                    self.commit_latency()
                } else {
                    self.poll_length(cx)
                };
                self.wait(wait, cx);
            }
            EpochState::Assigning => {
                self.epochs.state = EpochState::Confirming;
                let gained = self.epochs.applying.without(&self.reader.partitions());
                self.gain(gained, cx);
            }
            EpochState::Confirming => {
                self.epochs.state = EpochState::Stable;
                self.restart_heartbeats(cx.now);
                cx.send(Request::Confirm(std::mem::take(&mut self.epochs.applying)));
            }
        }
        true
    }

    /// How long an idle poll lasts: until its timeout, or the next record.
    fn poll_length(&mut self, cx: &Context<'_>) -> Span {
        let draw = self.jitter.next();
        let next_record = Span::from_secs_f64(1.0 / self.reader.rate(cx.log));
        self.profile.timing.poll.sample(draw).min(next_record).max(Span::TICK)
    }
}
