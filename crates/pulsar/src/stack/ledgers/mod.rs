//! The open ledgers of each bundle's topics: where they lie, and whether they take writes.
//!
//! A bundle has a few ledgers, each of which stands for an equal part of its topics. This file
//! keeps them and hears what happens; `writes` is what a broker does about a bookie that is away.

mod placement;
mod state;
mod writes;

use std::ops::Range;

pub(crate) use placement::Ensemble;
use placement::Quarantine;
use rollcast_engine::{Draw, IdSet, Span, Stream, Table, Time, Timing, define_id};
use rollcast_kube::ProcessId;
use state::State;
pub(crate) use state::{MOST_LEDGERS, Stall, Stalls};

use super::bookies::{BookieId, Bookies, Reach};
use super::quorums::{LedgerConf, Quorums};
use crate::bundles::BundleId;
use crate::settings::client::Backoff;

define_id!(
    /// The open ledger of some of a bundle's topics, and its successors.
    pub(crate) LedgerId
);

/// The most ledgers that stand for a bundle's topics, unless the scenario lists more.
const LEDGERS_PER_BUNDLE: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    /// Stale unless the ledger's epoch is still this.
    Ledger(LedgerId, u32),
    /// The broker's metadata client has tried to connect.
    Attempt(ProcessId),
    /// The broker retries the metadata writes that met a lost connection.
    Retry(ProcessId),
    /// The producers of fenced topics attach again.
    Producers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Remind(Time, Alarm),
    /// One of the bundle's ledgers has stalled, for another reason, or no longer.
    Changed(BundleId),
    /// This many topics have a new ensemble, after one metadata write.
    EnsembleChanged(f64),
    Quarantined(ProcessId, BookieId),
}

/// What a broker's BookKeeper client can see.
pub(crate) trait Surroundings {
    fn bookies(&self) -> &Bookies;
    fn conf(&self, broker: ProcessId) -> &LedgerConf;
    fn reaches_store(&self, broker: ProcessId) -> bool;
    /// When the broker, cut off from the store, next tries to connect.
    fn next_attempt(&self, broker: ProcessId) -> Time;
}

/// What all brokers' ledgers go by.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub(crate) separate_session: bool,
    pub(crate) slow_write: Timing,
    pub(crate) backoff: Backoff,
}

/// The topics of one bundle.
#[derive(Clone, Copy)]
pub(crate) struct Topics {
    pub(crate) key: u64,
    pub(crate) count: u32,
    /// Writes a second, on all of them. A topic with none never notices a bookie's absence.
    pub(crate) rate: f64,
}

#[derive(Clone, Copy)]
struct Ledger {
    bundle: BundleId,
    /// The broker that writes it, or last did.
    broker: ProcessId,
    state: State,
    ensemble: Ensemble,
    quorums: Quorums,
    /// Rises with each timer that makes older ones stale.
    epoch: u32,
    key: u64,
    draws: u32,
    topics: f32,
    rate: f32,
}

#[derive(Default)]
struct Broker {
    quarantine: Quarantine,
    awaits_attempt: bool,
}

pub(crate) struct Ledgers {
    rules: Rules,
    all: Table<LedgerId, Ledger>,
    /// For each ledger, a bit for each of its bookies, modulo 64. A search reads only this.
    filters: Table<LedgerId, u64>,
    bundles: Table<BundleId, Range<u32>>,
    brokers: Table<ProcessId, Broker>,
    troubled: IdSet<LedgerId>,
    awaits_producers: bool,
    random: Stream,
}

/// One turn of the ledgers: the time, what they see, and where their effects go.
pub(crate) struct Turn<'t, S> {
    pub(crate) now: Time,
    pub(crate) around: &'t S,
    pub(crate) out: &'t mut Vec<Output>,
}

impl Ledgers {
    pub(crate) fn new(rules: Rules, random: Stream) -> Self {
        Self {
            rules,
            all: Table::default(),
            filters: Table::default(),
            bundles: Table::default(),
            brokers: Table::default(),
            troubled: IdSet::default(),
            awaits_producers: false,
            random,
        }
    }

    /// Adds the next bundle, whose topics `host` has long been writing. Their ledgers lie on
    /// `given` ensembles, or else on random ones.
    pub(crate) fn add(
        &mut self,
        topics: Topics,
        host: Option<ProcessId>,
        given: &[Ensemble],
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        let count = match given.len() as u32 {
            0 => topics.count.min(LEDGERS_PER_BUNDLE),
            listed => listed,
        };
        let first = self.all.len() as u32;
        let (bundle, broker) =
            (self.bundles.push(first..first + count), host.unwrap_or(ProcessId(0)));
        for index in 0..count {
            let id = self.all.push(Ledger {
                bundle,
                broker,
                state: if host.is_some() { State::Open } else { State::Closed },
                ensemble: Ensemble::default(),
                quorums: turn.around.conf(broker).quorums,
                epoch: 0,
                key: topics.key.wrapping_add(index.into()),
                draws: 0,
                topics: topics.count as f32 / count as f32,
                rate: topics.rate as f32 / count as f32,
            });
            self.filters.push(0);
            match given.get(index as usize) {
                Some(&ensemble) => self.place(id, ensemble),
                None => self.place_anew(id, turn),
            }
        }
    }

    /// The next two bundles, each with its key and its number of topics, are the parts of `parent`.
    /// Its ledgers are all open, and theirs lie where those lay.
    pub(crate) fn split(&mut self, parent: BundleId, parts: [(u64, u32); 2]) {
        for (key, topics) in parts {
            let (first, share) =
                (self.all.len() as u32, topics as f32 / (parts[0].1 + parts[1].1) as f32);
            let bundle = self.bundles.push(first..first + self.of(parent).len() as u32);
            for (index, id) in (0..).zip(self.of(parent)) {
                let whole = self.all[id];
                let (topics, rate) = (whole.topics * share, whole.rate * share);
                self.all.push(Ledger {
                    bundle,
                    key: key.wrapping_add(index),
                    topics,
                    rate,
                    ..whole
                });
                self.filters.push(self.filters[id]);
            }
        }
        self.of(parent).for_each(|id| self.all[id].state = State::Closed);
    }

    #[inline(never)]
    pub(crate) fn stalls(&self, bundle: BundleId) -> Stalls {
        let mut stalls = Stalls { ledgers: self.of(bundle).len() as u8, ..Stalls::IDEAL };
        for (index, id) in self.of(bundle).enumerate() {
            if let Some(reason) = self.all[id].state.stall() {
                stalls.stalled |= 1 << index;
                stalls.reason = stalls.reason.max(Some(reason));
            }
        }
        stalls
    }

    /// Whether each of the bundle's ledgers has all its bookies, or is not in use.
    pub(crate) fn is_at_rest(&self, bundle: BundleId) -> bool {
        self.of(bundle).all(|id| !self.all[id].state.is_troubled())
    }

    pub(crate) fn is_troubled(&self) -> bool {
        self.troubled.iter().next().is_some()
    }

    /// `broker` loads the bundle's topics: it recovers what was left open, and creates ledgers.
    pub(crate) fn load(
        &mut self,
        bundle: BundleId,
        broker: ProcessId,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        self.unload(bundle, false, turn.out);
        for id in self.of(bundle) {
            self.all[id].broker = broker;
            self.recover(id, 0, turn);
        }
    }

    /// The bundle's producers ask for its topics, after so many failed attempts. A topic that still
    /// cannot be recovered is next tried on their backoff.
    pub(crate) fn retry(
        &mut self,
        bundle: BundleId,
        failures: u32,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        for id in self.of(bundle) {
            if let State::Unrecovered { .. } = self.all[id].state {
                self.recover(id, failures, turn);
            }
        }
    }

    /// The bundle's topics are closed. Only a broker that does so itself closes their ledgers.
    pub(crate) fn unload(&mut self, bundle: BundleId, is_clean: bool, out: &mut Vec<Output>) {
        for id in self.of(bundle) {
            let state = match self.all[id].state {
                State::Closed | State::Fenced | State::Looping { .. } => State::Closed,
                State::Abandoned | State::Recovering | State::Unrecovered { .. } => {
                    State::Abandoned
                }
                _ if is_clean => State::Closed,
                _ => State::Abandoned,
            };
            self.enter(id, state, out);
        }
    }

    /// The bookie's reach or its listing has changed.
    pub(crate) fn bookie_changed(
        &mut self,
        bookie: BookieId,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        for id in self.troubled.iter().collect::<Vec<_>>() {
            match self.all[id].state {
                State::Unanswered { .. } => self.write(id, turn),
                State::Looping { .. } => self.create(id, turn),
                State::Recovering => self.recover(id, 0, turn),
                State::Fenced => self.await_producers(id, turn),
                _ => {}
            }
        }
        if turn.around.bookies().reach(bookie) != Reach::Open {
            for id in self.filters.ids() {
                if self.filters[id] & filter_bit(bookie) != 0 && self.all[id].state == State::Open {
                    self.write(id, turn);
                }
            }
        }
    }

    /// Some broker may have reached the store again.
    pub(crate) fn store_changed(&mut self, turn: &mut Turn<'_, impl Surroundings>) {
        for id in self.troubled.iter().collect::<Vec<_>>() {
            if let State::AwaitsMetadata { write, retry_at: None } = self.all[id].state
                && turn.around.reaches_store(self.all[id].broker)
            {
                self.write_metadata(id, write, turn);
            }
        }
    }

    pub(crate) fn wake(&mut self, alarm: Alarm, turn: &mut Turn<'_, impl Surroundings>) {
        match alarm {
            Alarm::Ledger(id, epoch) if self.all[id].epoch == epoch => match self.all[id].state {
                State::Unanswered { .. } => self.time_out(id, turn),
                State::Looping { has_spells: true, blocks } => self.begin_spell(id, !blocks, turn),
                State::Unrecovered { failures } => self.recover(id, failures, turn),
                State::Recovering => self.create(id, turn),
                _ => {}
            },
            Alarm::Ledger(..) => {}
            Alarm::Attempt(broker) => self.attempted(broker, turn),
            Alarm::Retry(broker) => {
                for id in self.troubled_on(broker) {
                    if let State::AwaitsMetadata { write, retry_at } = self.all[id].state
                        && retry_at == Some(turn.now)
                    {
                        self.write_metadata(id, write, turn);
                    }
                }
            }
            Alarm::Producers => {
                self.awaits_producers = false;
                for id in self.troubled.iter().collect::<Vec<_>>() {
                    if self.all[id].state == State::Fenced {
                        self.create(id, turn);
                    }
                }
            }
        }
    }

    #[inline]
    fn of(&self, bundle: BundleId) -> impl ExactSizeIterator<Item = LedgerId> + use<> {
        self.bundles[bundle].clone().map(LedgerId)
    }

    fn troubled_on(&self, broker: ProcessId) -> Vec<LedgerId> {
        self.troubled.iter().filter(|&id| self.all[id].broker == broker).collect()
    }

    #[inline]
    fn enter(&mut self, id: LedgerId, state: State, out: &mut Vec<Output>) {
        let ledger = &mut self.all[id];
        let previous = std::mem::replace(&mut ledger.state, state);
        match (previous.is_troubled(), state.is_troubled()) {
            (false, false) => return,
            (_, true) => _ = self.troubled.insert(id),
            (true, false) => _ = self.troubled.remove(id),
        }
        let changed = Output::Changed(ledger.bundle);
        if previous.stall() != state.stall() && out.last() != Some(&changed) {
            out.push(changed);
        }
    }

    fn remind(&mut self, id: LedgerId, after: Span, turn: &mut Turn<'_, impl Surroundings>) {
        self.all[id].epoch += 1;
        turn.out.push(Output::Remind(turn.now + after, Alarm::Ledger(id, self.all[id].epoch)));
    }

    #[inline]
    fn place(&mut self, id: LedgerId, ensemble: Ensemble) {
        self.all[id].ensemble = ensemble;
        self.filters[id] = ensemble.iter().fold(0, |filter, bookie| filter | filter_bit(bookie));
    }

    #[inline]
    fn draw(&mut self, id: LedgerId) -> Draw {
        let ledger = &mut self.all[id];
        ledger.draws += 1;
        self.random.at(ledger.key, ledger.draws.into())
    }
}

fn filter_bit(bookie: BookieId) -> u64 {
    1 << (bookie.0 % 64)
}

#[cfg(test)]
mod tests;
