//! One partition's replicas: who leads, who is in sync, and how far each has come.
//!
//! Offsets count records as a fluid. They move in straight lines between calls of
//! [`Partition::settle`], and [`Partition::next_change`] says when the next one is due.

use rollcast_engine::{Span, Table, Time};

use super::peer::{NodeId, Peer};

/// Offsets this close are the same.
const SLACK: f64 = 1e-6;

const LONG_AGO: Time = Time::from_micros(i64::MIN / 2);

pub(super) type Peers = Table<NodeId, Peer>;

pub(super) struct Partition {
    /// In order of assignment. The first is preferred.
    pub(super) replicas: Vec<Replica>,
    leader: Option<usize>,
    /// It differs from `leader` only while the partition is offline.
    last_leader: usize,
    pub(super) rules: Rules,
    end: f64,
    watermark: f64,
    /// Where the log ended when this leader took over.
    epoch_start: f64,
    /// Records a second that the leader appends, and those of them that it acknowledges at once.
    inflow: f64,
    unreplicated_inflow: f64,
    since: Time,
}

/// The settings that govern a partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rules {
    /// No more than the number of replicas.
    pub(crate) min_isr: usize,
    pub(crate) unclean_election: bool,
    /// `replica.lag.time.max.ms`.
    pub(crate) lag_time: Span,
    /// Whether the watermark stops under min ISR, as it does from Kafka 3.7.
    pub(crate) strict_min_isr: bool,
}

pub(super) struct Replica {
    pub(super) broker: NodeId,
    pub(super) in_sync: bool,
    /// Whether the watermark waits for it.
    awaited: bool,
    fetch: Fetch,
    end: f64,
    /// When it last had the whole log, as far as this leader knows.
    caught_up_at: Time,
    backoff_until: Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fetch {
    Stopped,
    /// It is behind, and copies this many records a second.
    Copying(f64),
    /// It has each record as good as at once. So has a working leader.
    Following,
}

/// What the replicas can do for a client that has reached the leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Healthy,
    /// The watermark moves, but behind the log's end, so `acks=all` still waits.
    Trailing,
    /// The watermark waits for a follower that has not reached it.
    AwaitsCatchUp,
    /// The watermark waits for a follower that rests after a failed fetch.
    AwaitsBackoff,
    /// The watermark waits for a follower that is gone.
    AwaitsDeadFollower,
    UnderMinIsr,
}

/// The records that a new leader lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Truncation {
    /// Above the watermark: only producers that do not wait for followers had an answer for them.
    pub(super) unreplicated: f64,
    /// Below it.
    pub(super) committed: f64,
    /// Whether the leader came from outside the ISR.
    pub(super) is_unclean: bool,
    /// Whether it is another broker than last led.
    pub(super) has_moved: bool,
}

impl Replica {
    pub(super) fn is_copying(&self) -> bool {
        matches!(self.fetch, Fetch::Copying(_))
    }

    fn speed(&self, inflow: f64) -> f64 {
        match self.fetch {
            Fetch::Stopped => 0.0,
            Fetch::Copying(speed) => speed,
            Fetch::Following => inflow,
        }
    }
}

impl Partition {
    /// A partition with every replica in sync.
    pub(super) fn new(brokers: &[u32], leader: usize, rules: Rules) -> Self {
        let replica = |&broker| Replica {
            broker: NodeId(broker),
            in_sync: true,
            awaited: true,
            fetch: Fetch::Following,
            end: 0.0,
            caught_up_at: Time::ZERO,
            backoff_until: LONG_AGO,
        };
        Self {
            replicas: brokers.iter().map(replica).collect(),
            leader: Some(leader),
            last_leader: leader,
            rules,
            end: 0.0,
            watermark: 0.0,
            epoch_start: f64::NEG_INFINITY,
            inflow: 0.0,
            unreplicated_inflow: 0.0,
            since: Time::ZERO,
        }
    }

    pub(super) fn leader(&self) -> Option<NodeId> {
        self.leader.map(|at| self.replicas[at].broker)
    }

    pub(super) fn isr_size(&self) -> usize {
        self.replicas.iter().filter(|replica| replica.in_sync).count()
    }

    pub(super) fn is_under_min_isr(&self) -> bool {
        self.isr_size() < self.rules.min_isr
    }

    pub(super) fn can_spare_one(&self) -> bool {
        self.replicas.len() > self.rules.min_isr
    }

    pub(super) fn has_preferred_leader(&self) -> bool {
        self.leader == Some(0)
    }

    /// Whether a preferred election would move its leader.
    pub(super) fn can_return_to_preferred(&self, peers: &Peers) -> bool {
        let first = &self.replicas[0];
        !self.has_preferred_leader() && first.in_sync && peers[first.broker].is_eligible
    }

    /// Strimzi's check: whether stopping `broker` takes the ISR under its minimum, or keeps it
    /// there. A partition with no replica to spare could never pass, so it is not asked.
    pub(super) fn needs(&self, broker: NodeId) -> bool {
        let Some(replica) = self.replicas.iter().find(|replica| replica.broker == broker) else {
            return false;
        };
        let (isr, least) = (self.isr_size(), self.rules.min_isr);
        self.can_spare_one() && (isr < least || (isr == least && replica.in_sync))
    }

    /// Moves every offset on to `now`.
    #[inline]
    pub(super) fn advance(&mut self, now: Time) {
        if now == self.since {
            return;
        }
        let seconds = (now - std::mem::replace(&mut self.since, now)).as_secs_f64();
        self.end += self.inflow * seconds;
        for replica in &mut self.replicas {
            match replica.fetch {
                Fetch::Stopped => {}
                Fetch::Copying(speed) => replica.end = self.end.min(replica.end + speed * seconds),
                Fetch::Following => (replica.end, replica.caught_up_at) = (self.end, now),
            }
        }
        self.raise_watermark();
    }

    /// Producers hand over `backlog` at once, and from now on `inflow` records a second.
    #[inline]
    pub(super) fn produce(&mut self, backlog: f64, inflow: f64, unreplicated_inflow: f64) {
        (self.inflow, self.unreplicated_inflow) = (inflow, unreplicated_inflow);
        if backlog > 0.0 {
            self.end += backlog;
            let following = self.replicas.iter_mut().filter(|at| at.fetch == Fetch::Following);
            following.for_each(|replica| replica.end = self.end);
            self.raise_watermark();
        }
    }

    /// The controller takes `broker` out of the ISR. The last member stays: it alone has the log.
    pub(super) fn expel(&mut self, broker: NodeId) {
        if self.isr_size() > 1 {
            let held = self.replicas.iter_mut().filter(|replica| replica.broker == broker);
            held.for_each(|replica| replica.in_sync = false);
        }
    }

    /// `broker` comes back with an empty disk, in place of the last `retained` records.
    pub(super) fn wipe(&mut self, broker: NodeId, retained: f64) {
        for replica in self.replicas.iter_mut().filter(|replica| replica.broker == broker) {
            replica.end = replica.end.min(self.end - retained);
        }
    }

    /// Replaces a leader that may not lead, or with `preferred` any that is not the first choice.
    /// Returns what a new leader lacks. `delay` is how far a follower is behind while it keeps up.
    pub(super) fn elect(
        &mut self,
        now: Time,
        preferred: bool,
        peers: &Peers,
        delay: impl Fn(NodeId) -> Span,
    ) -> Option<Truncation> {
        let is_live = |at: &usize| peers[self.replicas[*at].broker].is_eligible;
        let is_fit = |at: &usize| self.replicas[*at].in_sync && is_live(at);
        let all = 0..self.replicas.len();
        let chosen = (preferred.then_some(0).filter(is_fit))
            .or(self.leader.filter(is_fit))
            .or_else(|| all.clone().find(is_fit))
            .or_else(|| all.clone().find(is_live).filter(|_| self.rules.unclean_election));
        if chosen == self.leader {
            return None;
        }
        self.cut_off_followers(delay);
        self.leader = chosen;
        let chosen = chosen?;
        let (end, is_unclean) = (self.replicas[chosen].end, !self.replicas[chosen].in_sync);
        let truncation = Truncation {
            unreplicated: self.end - end.max(self.watermark),
            committed: (self.watermark - end).max(0.0),
            is_unclean,
            has_moved: std::mem::replace(&mut self.last_leader, chosen) != chosen,
        };
        (self.end, self.epoch_start, self.watermark) = (end, end, self.watermark.min(end));
        for (at, replica) in self.replicas.iter_mut().enumerate() {
            replica.in_sync = at == chosen || (replica.in_sync && !is_unclean);
            replica.end = replica.end.min(end);
            // A new leader knows nothing of replicas outside the ISR.
            replica.caught_up_at = if replica.in_sync { now } else { LONG_AGO };
        }
        Some(truncation)
    }

    /// The followers' first fetch from a new leader has failed, and they rest `until` then.
    pub(super) fn back_off(&mut self, until: Time) {
        for (at, replica) in self.replicas.iter_mut().enumerate() {
            replica.backoff_until = if Some(at) == self.leader { LONG_AGO } else { until };
        }
    }

    /// The leader stops answering. Followers never get what it took in since their last fetch.
    fn cut_off_followers(&mut self, delay: impl Fn(NodeId) -> Span) {
        for (at, replica) in self.replicas.iter_mut().enumerate() {
            if replica.fetch == Fetch::Following && Some(at) != self.leader {
                if self.unreplicated_inflow > 0.0 {
                    replica.end -= self.unreplicated_inflow * delay(replica.broker).as_secs_f64();
                }
                if replica.awaited {
                    self.watermark = self.watermark.min(replica.end);
                }
            }
            replica.fetch = Fetch::Stopped;
        }
        (self.inflow, self.unreplicated_inflow) = (0.0, 0.0);
    }

    /// Makes every change that is due. The ISR changes only if there is a controller. `speed` is
    /// how many records a second a broker can copy of this partition, if it is below the watermark
    /// or if it is not.
    pub(super) fn settle(
        &mut self,
        now: Time,
        peers: &Peers,
        has_controller: bool,
        speed: impl Fn(NodeId, bool) -> f64,
        delay: impl Fn(NodeId) -> Span,
    ) {
        let Some(leader) = self.leader.filter(|&at| peers[self.replicas[at].broker].serves())
        else {
            return self.cut_off_followers(delay);
        };
        let check = &peers[self.replicas[leader].broker].isr_check;
        for (at, replica) in self.replicas.iter_mut().enumerate() {
            let peer = &peers[replica.broker];
            let fetches = peer.fetches && now >= replica.backoff_until;
            if at == leader || (fetches && replica.end >= self.end - SLACK) {
                (replica.fetch, replica.end, replica.caught_up_at) =
                    (Fetch::Following, self.end, now);
            } else if fetches {
                replica.fetch =
                    Fetch::Copying(speed(replica.broker, replica.end < self.watermark - SLACK));
            } else {
                replica.fetch = Fetch::Stopped;
            }
            let overdue_at = replica.caught_up_at + self.rules.lag_time;
            if replica.in_sync && has_controller && now >= overdue_at {
                replica.in_sync = now < check.next_at_or_after(overdue_at);
            }
            // The leader also waits for a follower that may yet rejoin, if it was lately in step.
            replica.awaited = replica.in_sync || (peer.is_eligible && now < overdue_at);
        }
        self.raise_watermark();
        for replica in self.replicas.iter_mut().filter(|replica| !replica.in_sync) {
            let (peer, goal) = (&peers[replica.broker], self.watermark.max(self.epoch_start));
            let has_arrived = replica.fetch != Fetch::Stopped && replica.end >= goal - SLACK;
            if has_arrived && has_controller && peer.is_eligible && now >= peer.rejoins_from {
                (replica.in_sync, replica.awaited, replica.caught_up_at) = (true, true, now);
            }
        }
        self.raise_watermark();
    }

    /// Its health, provided that the leader serves.
    pub(super) fn health(&self, now: Time) -> Health {
        if self.is_under_min_isr() {
            return Health::UnderMinIsr;
        }
        let each =
            self.replicas.iter().filter(|at| at.awaited).map(|replica| match replica.fetch {
                Fetch::Following => Health::Healthy,
                Fetch::Copying(speed) if speed > 0.0 && replica.end >= self.watermark - SLACK => {
                    Health::Trailing
                }
                Fetch::Copying(_) => Health::AwaitsCatchUp,
                Fetch::Stopped if now < replica.backoff_until => Health::AwaitsBackoff,
                Fetch::Stopped => Health::AwaitsDeadFollower,
            });
        each.max_by_key(|&health| health as u8).unwrap_or(Health::Healthy)
    }

    /// When [`settle`](Self::settle) next has something to do, unless a broker changes first.
    pub(super) fn next_change(&self, now: Time, peers: &Peers) -> Time {
        let Some(leader) = self.leader().map(|broker| &peers[broker]).filter(|at| at.serves())
        else {
            return Time::NEVER;
        };
        let mut next = Time::NEVER;
        let mut consider = |at: Time| next = if at > now { next.min(at) } else { next };
        for replica in &self.replicas {
            if !replica.in_sync {
                consider(peers[replica.broker].rejoins_from);
            }
            if replica.fetch == Fetch::Following {
                continue;
            }
            consider(replica.backoff_until);
            let overdue_at = replica.caught_up_at + self.rules.lag_time;
            if replica.in_sync {
                consider(leader.isr_check.next_at_or_after(overdue_at));
            } else if replica.awaited {
                consider(overdue_at);
            }
            let Fetch::Copying(speed) = replica.fetch else { continue };
            for (target, pace) in [
                (self.end, self.inflow),
                (self.watermark, self.watermark_speed()),
                (self.epoch_start, 0.0),
            ] {
                if speed > pace && target - replica.end > SLACK {
                    let seconds = (target - replica.end) / (speed - pace);
                    consider(now + Span::from_secs_f64(seconds).min(Span::LONGEST) + Span::TICK);
                }
            }
        }
        next
    }

    fn watermark_is_stopped(&self) -> bool {
        self.rules.strict_min_isr && self.is_under_min_isr()
    }

    fn watermark_speed(&self) -> f64 {
        let slowest =
            self.replicas.iter().filter(|at| at.awaited && at.end <= self.watermark + SLACK);
        let speeds = slowest.map(|replica| match replica.end < self.watermark - SLACK {
            true => 0.0,
            false => replica.speed(self.inflow),
        });
        if self.watermark_is_stopped() { 0.0 } else { speeds.reduce(f64::min).unwrap_or(0.0) }
    }

    #[inline]
    fn raise_watermark(&mut self) {
        if self.leader.is_some() && !self.watermark_is_stopped() {
            let awaited = self.replicas.iter().filter(|replica| replica.awaited);
            self.watermark = self.watermark.max(awaited.fold(self.end, |low, at| low.min(at.end)));
        }
    }
}

#[cfg(test)]
mod tests;
