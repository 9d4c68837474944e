//! One partition's window, which the group and the brokers can each hold open.

use rollcast_engine::{Span, Time};
use rollcast_ledger::{Cause, Ledger, Metric, Trigger, UnitId, Why};

use crate::member::Release;
use crate::protocol::MemberId;

#[derive(Clone, Default)]
pub(super) struct Partition {
    /// `None` while it does not exist, or has no client that is simulated.
    pub(super) unit: Option<UnitId>,
    /// Whether it counts for its producers alone.
    pub(super) is_unread: bool,
    /// What the brokers keep from its producers, and from all its clients.
    pub(super) blockages: [Option<Blockage>; 2],
    /// What it lacks in the group, while it is down.
    pub(super) cause: Option<Cause>,
    /// The last member to take it. An older holder's late loss opens no window.
    pub(super) holder: Option<MemberId>,
    pub(super) is_down: bool,
    pub(super) is_held_up: bool,
    /// How many members believe that they hold it, and since when there have been so many.
    pub(super) believers: u32,
    pub(super) since: Time,
    /// When its open window began, if its owner was a bystander.
    pub(super) bystander_since: Option<Time>,
    /// How long such windows have lasted, that the ledger has yet to hear of.
    pub(super) bystander_time: Span,
    /// What made its last owner let go.
    pub(super) reason: Option<Trigger>,
}

/// Why a window opens.
#[derive(Clone, Copy)]
pub(super) struct Outage {
    pub(super) trigger: Trigger,
    pub(super) cause: Cause,
    /// Whether the owner is neither stopping nor dead.
    pub(super) bystander: bool,
}

/// The brokers do not serve this share of a partition's traffic.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Blockage {
    pub(super) share: f32,
    pub(super) why: Why,
    pub(super) trigger: Trigger,
}

/// A member, at the moment at which it gives up partitions.
pub(super) struct Owner {
    pub(super) is_static: bool,
    /// Whether the coordinator still counts it as a member.
    pub(super) is_in_group: bool,
    /// Whether its pod has been told to stop.
    pub(super) is_terminating: bool,
    /// What ends its process, if something does.
    pub(super) ends_by: Option<Trigger>,
}

impl Outage {
    /// `rebalance` is what started the latest one.
    pub(super) fn of(release: Release, owner: Owner, rebalance: Trigger) -> Self {
        let (trigger, cause) = match release {
            Release::Revoked => (rebalance, Cause::Rebalance),
            Release::Lost => (Trigger::SessionLoss, Cause::Rebalance),
            Release::Closed { leaves: true } => (Trigger::Shutdown, Cause::Rebalance),
            Release::Closed { .. } if owner.is_static => (Trigger::Shutdown, Cause::MemberRestart),
            Release::Closed { .. } => (Trigger::Shutdown, Cause::SessionExpiry),
            Release::Died => {
                let cause = if owner.is_in_group { Cause::SessionExpiry } else { Cause::Rebalance };
                (owner.ends_by.unwrap_or(Trigger::Crash), cause)
            }
        };
        Self { trigger, cause, bystander: owner.ends_by.is_none() && !owner.is_terminating }
    }

    /// Whether the coordinator keeps the partitions for their owner.
    pub(super) fn waits_for_owner(self) -> bool {
        self.cause != Cause::Rebalance
    }
}

impl Partition {
    #[inline]
    pub(super) fn blockage(&self) -> Option<Blockage> {
        self.blockages[usize::from(!self.is_unread)]
    }

    /// Then the brokers are to blame, whatever it lacks in the group besides.
    #[inline]
    pub(super) fn is_blocked_in_full(&self) -> bool {
        self.blockage().is_some_and(|blockage| blockage.share == 1.0)
    }

    #[inline]
    pub(super) fn post_blockage(&self, now: Time, ledger: &mut Ledger) {
        let Some((unit, Blockage { share, why, trigger })) = self.unit.zip(self.blockage()) else {
            return;
        };
        let (share, why) = match self.cause {
            Some(cause) if share < 1.0 => (1.0, cause.into()),
            _ => (share.into(), why),
        };
        ledger.open(now, unit, trigger, why);
        ledger.update(now, unit, share, why);
    }

    /// If it is down in the group, that is now for this `cause`.
    #[inline]
    pub(super) fn explain(&mut self, now: Time, cause: Cause, ledger: &mut Ledger) {
        self.cause = self.cause.and(Some(cause));
        if let Some(unit) = self.unit.filter(|_| self.is_down && !self.is_blocked_in_full()) {
            ledger.explain(now, unit, cause);
        }
    }

    /// The group ceases to serve it. Returns whether it did until now.
    #[inline]
    pub(super) fn interrupt(&mut self, now: Time, outage: Outage) -> bool {
        let opens = !std::mem::replace(&mut self.is_down, true);
        if opens {
            self.bystander_since = outage.bystander.then_some(now);
            self.reason = Some(outage.trigger);
        }
        self.cause = Some(outage.cause);
        opens
    }

    /// The group serves it. Returns whether that is a change.
    #[inline]
    pub(super) fn recover(&mut self, now: Time) -> bool {
        self.cause = None;
        if let Some(since) = self.bystander_since.take() {
            self.bystander_time += now - since;
        }
        std::mem::take(&mut self.is_down)
    }

    /// As [`recover`](Self::recover), and tells the ledger.
    pub(super) fn close(&mut self, now: Time, ledger: &mut Ledger) -> bool {
        let Some(unit) = self.unit else { return false };
        let was_down = self.recover(now);
        match self.blockage() {
            Some(_) => self.post_blockage(now, ledger),
            None => _ = ledger.close(now, unit),
        }
        was_down
    }

    pub(super) fn post_bystander_time(&mut self, ledger: &mut Ledger) {
        if let Some(unit) = self.unit {
            let seconds = std::mem::take(&mut self.bystander_time).as_secs_f64();
            ledger.add_for(unit, Metric::BystanderSeconds, seconds);
        }
    }

    #[inline]
    pub(super) fn end_hold_up(&mut self, now: Time, ledger: &mut Ledger) {
        if self.is_held_up
            && let Some(unit) = self.unit
        {
            self.is_held_up = false;
            ledger.shortfall(now, unit, 0.0, Cause::Overload);
        }
    }

    #[inline]
    pub(super) fn count_believers(&mut self, now: Time, change: i32, ledger: &mut Ledger) {
        if self.believers > 1
            && let Some(unit) = self.unit
        {
            ledger.add_for(unit, Metric::OverlapSeconds, (now - self.since).as_secs_f64());
        }
        (self.believers, self.since) = (self.believers.saturating_add_signed(change), now);
    }
}
