//! Each broker's way to the channel.
//!
//! The system topic is served by the leader, and brokers reach it as ordinary Java clients do.
//! When the leader goes, every reader and producer backs off, and returns later than the election.

use std::collections::BTreeMap;

use rollcast_engine::{Draws, Span, Stream, Time};
use rollcast_kube::ProcessId;

use super::{Timer, Write, schedule};
use crate::message::Env;
use crate::settings::{Backoff, Manager, Side};

/// The default keep-alive of a client.
const KEEP_ALIVE: Span = Span::from_secs(30);

pub(super) struct Links {
    /// A broker's reader is its consumer. Those that work have no entry.
    broken: BTreeMap<(ProcessId, Side), Broken>,
    /// Writes that wait for their broker's producer, or for the metadata store.
    queued: BTreeMap<ProcessId, Vec<Write>>,
    breaks: u64,
    luck: Stream,
}

struct Broken {
    since: Time,
    next: Next,
    due: Time,
    failures: u32,
    mandatory_stop: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    /// It is still connected to a silent leader.
    Notice,
    Attempt,
    Attach,
}

impl Links {
    pub(super) fn new(draws: &Draws) -> Self {
        Self {
            broken: BTreeMap::new(),
            queued: BTreeMap::new(),
            breaks: 0,
            luck: draws.stream("pulsar.channel-clients"),
        }
    }

    /// Since when the broker has read nothing, if it cannot read.
    #[inline]
    pub(super) fn deaf_since(&self, broker: ProcessId, env: &Env<'_, '_>) -> Option<Time> {
        match env.conf(broker).channel.in_metadata_store {
            true => (env.facts.store.reachable_at(broker) > env.cx.now).then_some(env.cx.now),
            false => self.broken.get(&(broker, Side::Consumer)).map(|link| link.since),
        }
    }

    #[inline]
    pub(super) fn can_write(&self, broker: ProcessId, env: &Env<'_, '_>) -> bool {
        match env.conf(broker).channel.in_metadata_store {
            true => env.facts.store.reachable_at(broker) <= env.cx.now,
            false => !self.broken.contains_key(&(broker, Side::Producer)),
        }
    }

    pub(super) fn all_work(&self) -> bool {
        self.broken.is_empty()
    }

    pub(super) fn queue(&mut self, broker: ProcessId, write: Write) {
        self.queued.entry(broker).or_default().push(write);
    }

    pub(super) fn take_queued(&mut self, broker: ProcessId) -> Vec<Write> {
        self.queued.remove(&broker).unwrap_or_default()
    }

    pub(super) fn forget(&mut self, broker: ProcessId) {
        self.broken.retain(|&(owner, _), _| owner != broker);
        self.queued.remove(&broker);
    }

    /// The topic's host has gone: silently, or closing its connections.
    pub(super) fn cut(&mut self, brokers: &[ProcessId], is_silent: bool, env: &mut Env<'_, '_>) {
        self.breaks += 1;
        for &broker in brokers {
            if env.conf(broker).channel.in_metadata_store {
                continue;
            }
            for side in [Side::Producer, Side::Consumer] {
                let fresh = Broken {
                    since: env.cx.now,
                    next: Next::Notice,
                    due: Time::NEVER,
                    failures: 0,
                    mandatory_stop: None,
                };
                let draw = self.luck.at(env.cx.pods.process(broker).key, self.breaks);
                let link = self.broken.entry((broker, side)).or_insert(fresh);
                match link.next {
                    Next::Notice if is_silent && link.due == Time::NEVER => {
                        link.due = env.cx.now + KEEP_ALIVE + draw.within(KEEP_ALIVE);
                        schedule(broker, link.due, Timer::Link(broker, side), env);
                    }
                    Next::Notice if !is_silent => self.back_off(broker, side, env),
                    Next::Attach => self.back_off(broker, side, env),
                    Next::Notice | Next::Attempt => {}
                }
            }
        }
    }

    /// The silent host runs again. Returns the brokers that had not yet noticed.
    pub(super) fn resume(&mut self) -> Vec<ProcessId> {
        let resumed = self.broken.extract_if(.., |_, link| link.next == Next::Notice);
        resumed.map(|((broker, _), _)| broker).collect()
    }

    /// Returns whether the link works again.
    pub(super) fn wake(&mut self, broker: ProcessId, side: Side, env: &mut Env<'_, '_>) -> bool {
        let (facts, now) = (env.facts, env.cx.now);
        let Some(link) = self.broken.get_mut(&(broker, side)).filter(|link| link.due <= now) else {
            return false;
        };
        let host = facts
            .registry
            .leader(Manager::Extensible)
            .filter(|&leader| facts.is_connected(leader, now));
        match (link.next, host) {
            (Next::Attach, _) => return self.broken.remove(&(broker, side)).is_some(),
            (Next::Attempt, Some(host)) => {
                let (timing, draw) = (
                    &env.cx.spec(host).timing,
                    self.luck.at(env.cx.pods.process(broker).key, !self.breaks),
                );
                (link.next, link.due) = (
                    Next::Attach,
                    now + timing.lookup.sample(draw) + timing.topic_load.sample(draw.fork(0)),
                );
                schedule(broker, link.due, Timer::Link(broker, side), env);
            }
            _ => self.back_off(broker, side, env),
        }
        false
    }

    fn back_off(&mut self, broker: ProcessId, side: Side, env: &mut Env<'_, '_>) {
        let Some(link) = self.broken.get_mut(&(broker, side)) else { return };
        let (backoff, now) = (Backoff::standard(env.conf(broker).release), env.cx.now);
        if link.failures == 0 {
            link.mandatory_stop = backoff.stop_due(now, side);
        }
        let draw = self
            .luck
            .at(env.cx.pods.process(broker).key, self.breaks)
            .fork(u64::from(link.failures) * 2 + side as u64);
        (link.next, link.due) =
            (Next::Attempt, now + backoff.wait(now, link.failures, &mut link.mandatory_stop, draw));
        link.failures += 1;
        schedule(broker, link.due, Timer::Link(broker, side), env);
    }
}
