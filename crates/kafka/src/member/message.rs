//! What a member is told, and what it tells.

use rollcast_engine::{Mailbox, Span, Time};

use crate::log::{Log, Offsets};
use crate::protocol::{Fatal, MemberId, Request};
use crate::sets::Partitions;

#[derive(Debug)]
pub(crate) enum Input {
    /// Its next heartbeat or commit will be refused.
    Outdated,
    /// Its next batch hangs for this long.
    Stall(Span),
    TrafficChanged,
    /// These partitions have been cut off, or no longer are. They ascend.
    Fetchable(Vec<u32>),
    /// Whether the coordinator takes commits from now on.
    Commits {
        are_taken: bool,
    },
    Close,
    Kill,
    Freeze,
    Thaw,
}

/// Which of its threads a member wants woken.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Alarm {
    Timer,
    Beat,
}

/// What a member does that the books must know.
#[derive(Debug)]
pub(crate) enum Output {
    /// Its assign callback begins.
    Gained(Partitions),
    /// As `Gained` and then `Serving`, with a callback that takes no time.
    GainedAtOnce(Partitions),
    /// Its assign callback has ended.
    Serving(Partitions),
    Released(Partitions, Release),
    /// An unreadable record began or ceased to block all of these.
    Poisoned(Partitions, bool),
    /// These partitions are its own, but are not served in full; or they are again.
    HeldUp(Partitions, Option<HoldUp>),
    /// It has begun or ceased to fail its pod's probes.
    HealthChanged,
    /// It stays away from `poll()` too long: this long in all.
    PollTimedOut(Span),
    Failed(Fatal),
    Closed {
        failed: bool,
    },
}

/// Why a member gave up partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Release {
    Revoked,
    Lost,
    /// It closed, and said whether it would leave the group.
    Closed {
        leaves: bool,
    },
    Died,
}

/// Why a member does not serve all that arrives on partitions that are its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum HoldUp {
    /// This share is more than it can process.
    Overloaded(f64),
    /// It hangs in a batch, or its process is frozen.
    Stalled,
    /// It is in its assign callback for other partitions.
    WarmingUp,
    /// It is in its revoke callback, or waits for the rebalance in a commit or a fetch.
    Rebalancing,
    /// It is blocked in a commit that the coordinator cannot take.
    Committing,
}

/// What a member acts on and through.
pub(crate) struct Context<'a> {
    pub(crate) now: Time,
    pub(crate) log: &'a mut Log,
    /// Its group's offsets, for the requests that are implied: routine commits, and OffsetFetch.
    pub(crate) offsets: &'a mut Offsets,
    pub(crate) member: MemberId,
    pub(crate) out: &'a mut Mailbox<Output>,
    pub(crate) requests: &'a mut Mailbox<(MemberId, Request)>,
    pub(crate) alarms: &'a mut Vec<(Time, Alarm)>,
    /// Whether to schedule even the ticks that change nothing.
    pub(crate) every_tick: bool,
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn send(&mut self, request: Request) {
        self.requests.push((self.member, request));
    }

    #[inline]
    pub(super) fn remind(&mut self, at: Time) {
        self.alarms.push((at, Alarm::Timer));
    }
}
