//! When a member commits. Those that it makes while nothing else happens are not simulated, but
//! caught up on at its next event.

use rollcast_engine::{Span, Ticker, Time};

use super::{Context, Member};
use crate::config::{Client, Commit};
use crate::profile::Profile;
use crate::protocol::Refusal;

pub(super) struct Commits {
    /// When auto-commit is next due.
    due: Time,
    /// Whether commits have been succeeding since the member's last event.
    accepted: bool,
    /// The last one that was accepted, which renewed a classic session.
    pub(super) last: Time,
    reminder: Time,
}

impl Default for Commits {
    fn default() -> Self {
        let long_ago = Time::ZERO - Span::LONGEST;
        Self { due: Time::NEVER, accepted: false, last: long_ago, reminder: long_ago }
    }
}

impl Commits {
    pub(super) fn due(&self) -> Time {
        self.due
    }

    /// Each assignment restarts the auto-commit timer.
    pub(super) fn restart(&mut self, now: Time, profile: &Profile) {
        self.due = now + profile.consumer.auto_commit_interval;
    }

    /// Returns the last commit, if any, of a cruise whose polls came each `cycle` up to `polled`.
    pub(super) fn pass_cruise(
        &mut self,
        polled: Time,
        cycle: Span,
        profile: &Profile,
    ) -> Option<Time> {
        if profile.commit != Commit::Auto {
            self.last = polled;
            return Some(polled);
        }
        // Auto-commit waits for the first poll after its timer.
        let (polls, interval) = (Ticker::new(polled, cycle), profile.consumer.auto_commit_interval);
        let first = Some(polls.next_at_or_after(self.due)).filter(|&first| first <= polled)?;
        let period = polls.next_at_or_after(first + interval) - first;
        self.last = Ticker::new(first, period).last_at_or_before(polled);
        self.due = self.last + interval;
        Some(self.last)
    }

    /// Returns the time of the last commit of a member that was `assigned` long ago.
    pub(super) fn start_settled(&mut self, now: Time, assigned: Time, profile: &Profile) -> Time {
        let ticker = Ticker::new(assigned, profile.consumer.auto_commit_interval);
        self.due = ticker.next_after(now);
        if profile.commit != Commit::Auto {
            return now;
        }
        self.last = ticker.last_at_or_before(now);
        self.last
    }
}

impl Member {
    /// Commits its positions, if it has any and may.
    pub(super) fn commit(&mut self, cx: &mut Context<'_>) {
        if !self.may_commit() {
            return;
        }
        match cx.coordinator.check_commit(self.id, self.classic.generation) {
            Ok(()) => {
                self.reader.commit(cx.now, cx.log);
                self.commits.last = cx.now;
            }
            Err(Refusal::RebalanceInProgress) => {}
            Err(refusal) => self.suffer(refusal, cx),
        }
    }

    /// How long the auto-commit before a rebalance takes, if there is one.
    pub(super) fn auto_commit_latency(&mut self) -> Option<Span> {
        (self.profile.commit == Commit::Auto && self.may_commit()).then(|| {
            let draw = self.draw();
            self.profile.commit_latency(draw)
        })
    }

    /// An application that commits by itself does so in its revoke callback.
    pub(super) fn commit_in_callback(&mut self, cx: &mut Context<'_>) {
        if self.profile.commit != Commit::Auto || self.profile.app.client == Client::Librdkafka {
            self.commit(cx);
        }
    }

    pub(super) fn commit_if_due(&mut self, cx: &mut Context<'_>) {
        if self.commits.due <= cx.now && self.may_commit() {
            self.commits.restart(cx.now, &self.profile);
            if self.profile.commit == Commit::Auto || self.reader.stream_cycle().is_some() {
                self.commit(cx);
            }
        }
    }

    /// Makes the commits that have succeeded unseen since the last event.
    pub(super) fn catch_up_on_commits(&mut self, cx: &mut Context<'_>) {
        if !self.commits.accepted {
            return;
        }
        let commits = &mut self.commits;
        match (self.profile.commit, self.reader.stream_cycle()) {
            (Commit::Auto, _) => {
                let in_background = self.profile.app.client == Client::Librdkafka
                    && self.thread.batch_end().is_some();
                let polling = self.thread.is_polling() || in_background;
                if polling && commits.due <= cx.now {
                    let ticker =
                        Ticker::new(commits.due, self.profile.consumer.auto_commit_interval);
                    (commits.last, commits.due) =
                        (ticker.last_at_or_before(cx.now), ticker.next_after(cx.now));
                    self.reader.commit(commits.last, cx.log);
                }
            }
            (mode, Some(cycle)) => {
                let in_hand = if mode == Commit::AfterBatch { cycle / 2 } else { Span::ZERO };
                self.reader.commit(cx.now - in_hand, cx.log);
                if self.reader.rate(cx.log) > 0.0 {
                    commits.last = cx.now;
                }
            }
            (_, None) => {}
        }
    }

    /// Notes whether commits will succeed unseen. One that will fail is how the member finds out.
    pub(super) fn plan_commits(&mut self, cx: &mut Context<'_>) {
        if !self.may_commit() || self.frozen_since.is_some() || self.ending.is_some() {
            self.commits.accepted = false;
            return;
        }
        let answer = cx.coordinator.check_commit(self.id, self.classic.generation);
        let was_accepted = std::mem::replace(&mut self.commits.accepted, answer.is_ok());
        let Some(cycle) = self.reader.stream_cycle() else { return };
        let automatic = self.profile.commit == Commit::Auto;
        if !automatic && was_accepted && answer.is_err() && self.reader.rate(cx.log) > 0.0 {
            self.commits.due = cx.now + cycle;
        } else if !automatic || (answer.is_ok() && !cx.every_tick) {
            return;
        }
        if self.commits.reminder != self.commits.due {
            self.commits.reminder = self.commits.due;
            cx.remind(self.commits.due);
        }
    }

    /// A classic client refuses to commit from its JoinGroup until it has its assignment.
    fn may_commit(&self) -> bool {
        !self.reader.is_empty() && !self.lost && (!self.is_classic() || self.classic.may_commit())
    }
}
