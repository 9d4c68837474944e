//! When a member commits. Those that it makes while nothing else happens are not simulated, but
//! caught up on at its next event.

use rollcast_engine::{Span, Ticker};

use super::Member;
use super::message::Context;
use crate::config::Commit;
use crate::protocol::{Refusal, Request};

impl Member {
    /// It starts while the coordinator takes no commits.
    pub(crate) fn find_no_coordinator(&mut self) {
        self.commits.are_taken = false;
    }

    /// Sends a commit of its positions, if it has any and may.
    pub(super) fn commit(&mut self, cx: &mut Context<'_>) {
        let is_in_step = self.may_commit();
        if !is_in_step && !self.commits_in_rebalance() {
            return;
        }
        // An answer that is prompt and changes nothing is not worth waiting for.
        let awaited =
            self.commits.is_outdated || !self.commits.are_taken || self.classic.awaits_barrier();
        let offsets = self.reader.positions(cx.now, &self.profile);
        cx.send(Request::Commit { generation: self.classic.generation, offsets, awaited });
        self.commits.awaits_answer |= awaited;
        self.commits.heeds_refusal = is_in_step;
    }

    pub(super) fn receive_commit_answer(
        &mut self,
        answer: Result<(), Refusal>,
        cx: &mut Context<'_>,
    ) {
        self.commits.awaits_answer = false;
        match answer {
            Ok(()) | Err(Refusal::RebalanceInProgress) => {}
            Err(refusal) if self.commits.heeds_refusal => self.heed_refusal(refusal, cx),
            Err(_) => {}
        }
    }

    /// How long the auto-commit before a rebalance takes, if there is one.
    pub(super) fn auto_commit_latency(&mut self) -> Option<Span> {
        (self.profile.commit == Commit::Auto && self.may_commit()).then(|| self.commit_latency())
    }

    pub(super) fn commit_latency(&mut self) -> Span {
        self.profile.write_latency + self.round_trip()
    }

    /// An application that commits by itself does so in its revoke callback.
    pub(super) fn commit_in_callback(&mut self, cx: &mut Context<'_>) {
        if self.profile.commit != Commit::Auto || self.profile.is_librdkafka() {
            self.commit(cx);
        }
    }

    #[inline]
    pub(super) fn commit_if_due(&mut self, cx: &mut Context<'_>) {
        if self.commits.due <= cx.now && (self.may_commit() || self.commits_in_rebalance()) {
            self.commits.due = cx.now + self.profile.consumer.auto_commit_interval;
            let is_made = match self.profile.commit {
                // Auto-commit waits for no answer, so it fails quietly.
                Commit::Auto => self.commits.are_taken,
                Commit::AfterBatch | Commit::BeforeProcessing => {
                    self.reader.stream_cycle().is_some()
                }
            };
            if is_made {
                self.commit(cx);
            }
        }
    }

    /// Stores the commits that were implied since the last event.
    #[inline]
    pub(super) fn catch_up_on_commits(&mut self, cx: &mut Context<'_>) {
        let is_due = self.profile.commit != Commit::Auto || self.commits.due <= cx.now;
        if self.commits.are_implied && is_due {
            self.store_last_implied_commit(cx);
        }
    }

    #[inline(never)]
    fn store_last_implied_commit(&mut self, cx: &mut Context<'_>) {
        let commits = &mut self.commits;
        let at = match (self.profile.commit, self.reader.stream_cycle()) {
            (Commit::Auto, _) => {
                let in_background = self.profile.is_librdkafka() && self.thread.batch().is_some();
                if !(self.thread.is_polling() || in_background) {
                    return;
                }
                let ticker = Ticker::new(commits.due, self.profile.consumer.auto_commit_interval);
                (commits.last, commits.due) =
                    (ticker.last_at_or_before(cx.now), ticker.next_after(cx.now));
                commits.last
            }
            (mode, Some(cycle)) => {
                if self.reader.rate(cx.log) > 0.0 {
                    commits.last = cx.now;
                }
                if mode == Commit::AfterBatch { cx.now - cycle / 2 } else { cx.now }
            }
            (_, None) => return,
        };
        cx.offsets.store(self.reader.offsets(at, &self.profile));
    }

    /// Notes whether its next commits are implied, and else asks to be woken for the first.
    #[inline]
    pub(super) fn plan_commits(&mut self, cx: &mut Context<'_>) {
        let commits_at_all = (self.may_commit() || self.commits_in_rebalance())
            && self.freeze.is_none()
            && self.life.is_running();
        self.commits.are_implied = commits_at_all
            && self.commits.are_taken
            && !self.commits.is_outdated
            && !self.classic.has_request_out();
        if commits_at_all && (!self.commits.are_implied || cx.every_tick) {
            self.remind_of_commit(cx);
        }
    }

    #[cold]
    fn remind_of_commit(&mut self, cx: &mut Context<'_>) {
        let Some(cycle) = self.reader.stream_cycle() else { return };
        let automatic = self.profile.commit == Commit::Auto;
        if (automatic && !self.commits.are_taken) || (self.commits.are_implied && !automatic) {
            return;
        }
        if !automatic {
            let rate = self.reader.rate(cx.log);
            if rate == 0.0 {
                return;
            }
            let next_batch =
                cx.now + cycle.max(Span::from_secs_f64(1.0 / rate)).max(Span::from_millis(1));
            if !(cx.now..next_batch).contains(&self.commits.due) {
                self.commits.due = next_batch;
            }
        }
        if self.commits.reminder != self.commits.due {
            self.commits.reminder = self.commits.due;
            cx.remind(self.commits.due);
        }
    }

    /// A classic client refuses to commit from its JoinGroup until it has its assignment.
    fn may_commit(&self) -> bool {
        !self.reader.is_empty()
            && !self.is_lost
            && (!self.is_classic() || self.classic.may_commit())
    }

    /// librdkafka sends the application's own commits even then, behind the parked JoinGroup.
    fn commits_in_rebalance(&self) -> bool {
        self.profile.is_librdkafka()
            && self.profile.commit != Commit::Auto
            && !self.reader.is_empty()
            && !self.is_lost
    }
}
