//! A client's queue of sends, as a fluid. It turns traffic that is offered and not served into
//! delay and failed sends, whatever held the traffic up.

/// How much a client holds, and for how long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Seconds that a message may wait. Infinite for no timeout.
    pub timeout: f64,
    /// Messages that the queue holds. Infinite for no limit.
    pub size: f64,
    /// Whether a full queue holds the application back, where it would otherwise fail the send.
    pub blocks_when_full: bool,
    /// Whether one message's timeout fails all that are queued, or that message alone.
    pub timeout_fails_queue: bool,
}

impl Limits {
    /// A queue that never gives up, such as a subscription's backlog.
    pub const NONE: Self = Self {
        timeout: f64::INFINITY,
        size: f64::INFINITY,
        blocks_when_full: false,
        timeout_fails_queue: false,
    };
}

/// What a stretch of time did to a [`Backlog`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Toll {
    /// Messages that timed out, or met a full queue.
    pub failed: f64,
    /// The longest that any message had waited, in seconds.
    pub longest_wait: f64,
    /// How many seconds into the stretch the last message left, if the queue ran empty.
    pub drained_after: Option<f64>,
}

/// Messages that wait, first in, first out.
///
/// They stand in two lots, each spread evenly over the time in which it arrived. That is exact
/// across one change of rates, and averages over further ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backlog {
    front: Lot,
    /// How many of the front lot arrived in each second.
    density: f64,
    back: Lot,
    /// Seconds of traffic that a full queue has held back in the application.
    blocked: f64,
    /// Seconds since nothing waited.
    busy_for: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Lot {
    messages: f64,
    /// Of its oldest message, in seconds.
    age: f64,
}

/// What ends a stretch in which every rate is constant.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    End,
    FrontGone,
    Full,
    Timeout,
}

const NEARLY: f64 = 1.0 - 1e-9;

impl Backlog {
    /// How many messages are queued.
    pub fn messages(&self) -> f64 {
        self.front.messages + self.back.messages
    }

    /// Whether nothing waits, in the queue or behind it.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.front.messages == 0.0 && self.blocked == 0.0
    }

    /// Seconds for which no send can fail, even if none is served.
    #[inline]
    pub fn safe_for(&self, offered: f64, limits: &Limits) -> f64 {
        let room = (limits.size - self.messages()).max(0.0);
        let fills_in = if offered > 0.0 { room / offered } else { f64::INFINITY };
        (limits.timeout - self.front.age).min(fills_in).max(0.0)
    }

    /// Lets `seconds` pass, with `offered` messages a second coming and up to `capacity` leaving.
    /// An infinite capacity serves all at once.
    #[inline]
    pub fn advance(&mut self, seconds: f64, offered: f64, capacity: f64, limits: &Limits) -> Toll {
        if self.is_empty() && offered <= capacity {
            return Toll::default();
        }
        if capacity == f64::INFINITY {
            let longest_wait = self.wait(offered);
            *self = Self::default();
            return Toll { failed: 0.0, longest_wait, drained_after: Some(0.0) };
        }
        // Most outages are too short for anything to happen but that the queue fills.
        let is_brief = seconds > 0.0 && seconds * 1.001 < self.safe_for(offered, limits);
        if self.is_empty() && capacity == 0.0 && is_brief {
            let front = Lot { messages: offered * seconds, age: seconds };
            *self = Self { front, density: offered, busy_for: seconds, ..Self::default() };
            return Toll { longest_wait: seconds, ..Toll::default() };
        }
        self.flow(seconds, offered, capacity, limits)
    }

    fn flow(&mut self, seconds: f64, offered: f64, capacity: f64, limits: &Limits) -> Toll {
        let (mut toll, mut left) = (Toll::default(), seconds);
        // The time left, the failures and the blocked traffic when the whole queue last failed.
        let mut last_flush: Option<(f64, f64, f64)> = None;
        while left > 0.0 {
            if self.front.messages == 0.0 && offered <= capacity {
                toll.drained_after =
                    self.unblock(left, offered, capacity).map(|t| seconds - left + t);
                break;
            }
            let (taken, turn) = self.step(left, offered, capacity, limits, &mut toll);
            left -= taken;
            if turn == Turn::Timeout && limits.timeout_fails_queue {
                toll.failed += self.messages();
                *self = Self { blocked: self.blocked, busy_for: self.busy_for, ..Self::default() };
                // From an empty queue on, every cycle is the same.
                if let Some((then, failed, blocked)) = last_flush {
                    let cycles = (left / (then - left)).floor();
                    toll.failed += cycles * (toll.failed - failed);
                    self.blocked += cycles * (self.blocked - blocked);
                    self.busy_for += cycles * (then - left);
                    left -= cycles * (then - left);
                }
                last_flush = Some((left, toll.failed, self.blocked));
            }
        }
        if self.is_empty() {
            toll.drained_after.get_or_insert(seconds);
        }
        toll
    }

    /// Moves on to the next turn, at most `left` seconds away.
    fn step(
        &mut self,
        left: f64,
        offered: f64,
        capacity: f64,
        limits: &Limits,
        toll: &mut Toll,
    ) -> (f64, Turn) {
        if self.front.messages == 0.0 {
            self.density = offered;
            self.busy_for *= f64::from(self.blocked > 0.0);
        }
        let is_expiring = !limits.timeout_fails_queue && self.front.age >= limits.timeout * NEARLY;
        let leaving = if is_expiring { capacity.max(self.density) } else { capacity };
        let is_full = self.messages() >= limits.size * NEARLY;
        let admitted = if is_full { offered.min(leaving) } else { offered };
        let is_one_lot = self.back == Lot::default()
            && admitted.min(self.density) >= admitted.max(self.density) * NEARLY;
        let shrinking = if is_one_lot { leaving - admitted } else { leaving };
        let ageing = 1.0 - leaving / self.density;

        let (mut taken, mut turn) = (left, Turn::End);
        for (distance, speed, reached) in [
            (self.front.messages, shrinking, Turn::FrontGone),
            (limits.size - self.messages(), admitted - leaving, Turn::Full),
            (limits.timeout - self.front.age, ageing, Turn::Timeout),
        ] {
            if speed > 0.0 && distance <= taken * speed * (2.0 - NEARLY) {
                (taken, turn) = ((distance / speed).clamp(0.0, taken), reached);
            }
        }

        toll.longest_wait = toll.longest_wait.max(self.wait(offered));
        self.front.messages -= shrinking * taken;
        self.front.age += ageing * taken;
        self.busy_for += taken;
        if !is_one_lot && (admitted > 0.0 || self.back.messages > 0.0) {
            self.back.messages += admitted * taken;
            self.back.age += taken;
        }
        toll.failed += (leaving - capacity) * taken;
        match limits.blocks_when_full {
            true if is_full && offered > 0.0 => self.blocked += (1.0 - admitted / offered) * taken,
            true => {}
            false => toll.failed += (offered - admitted) * taken,
        }
        toll.longest_wait = toll.longest_wait.max(self.wait(offered));
        if turn == Turn::FrontGone || self.front.messages <= 0.0 {
            self.front = std::mem::take(&mut self.back);
            self.density = self.front.messages / self.front.age;
            if self.front.messages <= 0.0 {
                self.front = Lot::default();
            }
        }
        (taken, turn)
    }

    /// Spends spare capacity on what was held back. Returns how long that took, if it is done.
    fn unblock(&mut self, seconds: f64, offered: f64, capacity: f64) -> Option<f64> {
        let needed = match self.blocked * offered {
            0.0 => 0.0,
            messages => messages / (capacity - offered),
        };
        self.blocked *= if needed <= seconds { 0.0 } else { 1.0 - seconds / needed };
        (needed <= seconds).then_some(needed)
    }

    /// How long the oldest message has waited, in the application too.
    fn wait(&self, offered: f64) -> f64 {
        if self.blocked == 0.0 {
            return self.front.age;
        }
        let behind = self.blocked + self.front.age.min(self.messages() / offered);
        self.front.age.max(behind.min(self.busy_for))
    }
}
