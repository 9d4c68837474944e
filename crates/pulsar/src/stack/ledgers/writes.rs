//! What a broker does when a write fails: change the ensemble, or else create a ledger, or else
//! fence the topic.

use rollcast_engine::{Span, Ticker, Time};
use rollcast_kube::ProcessId;

use super::placement::Ensemble;
use super::state::{MetadataWrite, State};
use super::{Alarm, Ledger, LedgerId, Ledgers, Output, Surroundings, Turn};
use crate::stack::bookies::Reach;

/// How often the BookKeeper client looks for writes that have timed out.
const TIMEOUT_CHECK_PERIOD: Span = Span::from_secs(1);
/// Keeps the events few, whatever the scenario says of slow writes.
const SHORTEST_SPELL: Span = Span::from_millis(50);

impl Ledgers {
    /// The ledger's next write meets its bookies as they are now.
    #[inline]
    pub(super) fn write(&mut self, id: LedgerId, turn: &mut Turn<'_, impl Surroundings>) {
        let ledger = &self.all[id];
        let (refused, silent) = ledger.ensemble.away(turn.around.bookies());
        if refused | silent == 0 || ledger.rate == 0.0 {
            return self.enter(id, State::Open, turn.out);
        }
        let (conf, broker) = (turn.around.conf(ledger.broker), ledger.broker);
        let blocks = || ledger.quorums.blocks_writes(refused | silent);
        if refused != 0 && (!conf.delays_ensemble_change || blocks()) {
            return self.change_ensemble(id, false, turn);
        }
        if silent == 0 {
            return self.enter(id, State::Open, turn.out);
        }
        let (blocks, is_new) = (blocks(), !matches!(ledger.state, State::Unanswered { .. }));
        if is_new {
            let due = turn.now + conf.write_timeout;
            let noticed = self.ticks_of(broker, TIMEOUT_CHECK_PERIOD).next_after(due);
            self.remind(id, noticed - turn.now, turn);
        }
        self.enter(id, State::Unanswered { blocks }, turn.out);
    }

    pub(super) fn time_out(&mut self, id: LedgerId, turn: &mut Turn<'_, impl Surroundings>) {
        let Ledger { broker, ensemble, quorums, rate, .. } = self.all[id];
        let (conf, bookies) = (turn.around.conf(broker), turn.around.bookies());
        if let Some(rules) = conf.health_check {
            let errors = f64::from(rate) * conf.write_timeout.as_secs_f64();
            let checks = self.ticks_of(broker, rules.interval);
            for bookie in ensemble.iter().filter(|&bookie| bookies.reach(bookie) == Reach::Silent) {
                let quarantine = &mut self.brokers.entry(broker).quarantine;
                if quarantine.count(turn.now, bookie, errors, checks, rules) {
                    turn.out.push(Output::Quarantined(broker, bookie));
                }
            }
        }
        let (refused, silent) = ensemble.away(bookies);
        // The next write starts a timeout of its own.
        self.enter(id, State::Open, turn.out);
        if !conf.delays_ensemble_change || quorums.blocks_writes(refused | silent) {
            self.change_ensemble(id, true, turn);
        }
    }

    /// Replaces the bookies whose writes failed. With no spare, the ledger closes.
    fn change_ensemble(
        &mut self,
        id: LedgerId,
        timed_out: bool,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        if self.awaits_store(id, MetadataWrite::ChangeEnsemble { timed_out }, turn) {
            return;
        }
        let Ledger { broker, mut ensemble, topics, .. } = self.all[id];
        let bookies = turn.around.bookies();
        let (refused, silent) = ensemble.away(bookies);
        let mut failed = if timed_out { refused | silent } else { refused };
        while failed != 0 {
            let draw = self.draw(id);
            let quarantine = &self.brokers.entry(broker).quarantine;
            match quarantine.pick(turn.now, bookies.usable(), &ensemble, draw) {
                Some(spare) => ensemble.set(failed.trailing_zeros() as usize, spare),
                None => return self.create(id, turn),
            }
            failed &= failed - 1;
        }
        self.place(id, ensemble);
        turn.out.push(Output::EnsembleChanged(topics.into()));
        self.write(id, turn);
    }

    /// Creating a ledger asks no bookie, so it works while enough are listed, alive or not.
    #[inline]
    pub(super) fn create(&mut self, id: LedgerId, turn: &mut Turn<'_, impl Surroundings>) {
        let (quorums, bookies) =
            (turn.around.conf(self.all[id].broker).quorums, turn.around.bookies());
        let size = usize::from(quorums.ensemble);
        if bookies.listed() < size {
            return self.enter(id, State::Fenced, turn.out);
        }
        if self.awaits_store(id, MetadataWrite::Create, turn) {
            return;
        }
        self.all[id].quorums = quorums;
        if bookies.usable().len() >= size {
            self.place_anew(id, turn);
            self.enter(id, State::Open, turn.out);
            return self.write(id, turn);
        }
        let open = bookies.usable().iter().filter(|&&bookie| bookies.reach(bookie) == Reach::Open);
        if self.all[id].rate == 0.0 {
            self.enter(id, State::Open, turn.out);
        } else if quorums.blocks_writes((1 << (size - open.count())) - 1) {
            self.enter(id, State::Looping { has_spells: false, blocks: true }, turn.out);
        } else if !matches!(self.all[id].state, State::Looping { has_spells: true, .. }) {
            self.begin_spell(id, true, turn);
        }
    }

    pub(super) fn begin_spell(
        &mut self,
        id: LedgerId,
        blocks: bool,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        if !self.awaits_store(id, MetadataWrite::Create, turn) {
            let draw = self.draw(id);
            self.remind(id, self.rules.slow_write.sample(draw).max(SHORTEST_SPELL), turn);
            self.enter(id, State::Looping { has_spells: true, blocks }, turn.out);
        }
    }

    /// A failed load goes back to the clients, whose backoff doubles.
    #[inline]
    pub(super) fn recover(
        &mut self,
        id: LedgerId,
        failures: u32,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        let Ledger { state, ensemble, quorums, broker, .. } = self.all[id];
        if state == State::Closed {
            return self.create(id, turn);
        }
        let (refused, silent) = ensemble.away(turn.around.bookies());
        if quorums.blocks_recovery(refused | silent) {
            let (draw, mut no_stop) = (self.draw(id), Time::NEVER);
            let wait = self.rules.backoff.wait(turn.now, failures, &mut no_stop, draw);
            self.remind(id, wait, turn);
            self.enter(id, State::Unrecovered { failures: failures + 1 }, turn.out);
        } else if !quorums.blocks_writes(silent) {
            self.create(id, turn);
        } else if state != State::Recovering {
            self.remind(id, turn.around.conf(broker).write_timeout, turn);
            self.enter(id, State::Recovering, turn.out);
        }
    }

    /// A fenced topic lets its producers attach, which resets their backoff. So they are back
    /// within its first step, once there are enough bookies.
    pub(super) fn await_producers(&mut self, id: LedgerId, turn: &mut Turn<'_, impl Surroundings>) {
        let size = turn.around.conf(self.all[id].broker).quorums.ensemble;
        if !self.awaits_producers && turn.around.bookies().listed() >= size.into() {
            self.awaits_producers = true;
            let (draw, mut no_stop) = (self.draw(id), Time::NEVER);
            let wait = self.rules.backoff.wait(turn.now, 0, &mut no_stop, draw);
            turn.out.push(Output::Remind(turn.now + wait, Alarm::Producers));
        }
    }

    pub(super) fn write_metadata(
        &mut self,
        id: LedgerId,
        write: MetadataWrite,
        turn: &mut Turn<'_, impl Surroundings>,
    ) {
        match write {
            MetadataWrite::ChangeEnsemble { timed_out } => {
                self.change_ensemble(id, timed_out, turn)
            }
            MetadataWrite::Create => self.create(id, turn),
        }
    }

    /// A metadata write waits in the client until its next attempt to connect. If that fails, so
    /// does the write, and BookKeeper's own client waits a whole timeout before it retries.
    pub(super) fn attempted(&mut self, broker: ProcessId, turn: &mut Turn<'_, impl Surroundings>) {
        self.brokers.entry(broker).awaits_attempt = false;
        let (retry_at, mut any_failed) =
            (turn.now + turn.around.conf(broker).metadata_retry, false);
        for id in self.troubled_on(broker) {
            if let State::AwaitsMetadata { retry_at: waits @ None, .. } = &mut self.all[id].state {
                (*waits, any_failed) = (Some(retry_at), true);
            }
        }
        turn.out.extend(any_failed.then_some(Output::Remind(retry_at, Alarm::Retry(broker))));
    }

    #[inline]
    fn awaits_store(
        &mut self,
        id: LedgerId,
        write: MetadataWrite,
        turn: &mut Turn<'_, impl Surroundings>,
    ) -> bool {
        let broker = self.all[id].broker;
        if turn.around.reaches_store(broker) {
            return false;
        }
        self.enter(id, State::AwaitsMetadata { write, retry_at: None }, turn.out);
        let awaits_attempt = &mut self.brokers.entry(broker).awaits_attempt;
        if self.rules.separate_session && !std::mem::replace(awaits_attempt, true) {
            turn.out.push(Output::Remind(turn.around.next_attempt(broker), Alarm::Attempt(broker)));
        }
        true
    }

    /// Gives the ledger a whole new ensemble, for which there are enough usable bookies.
    #[inline]
    pub(super) fn place_anew(&mut self, id: LedgerId, turn: &mut Turn<'_, impl Surroundings>) {
        let (draw, Ledger { broker, quorums, .. }) = (self.draw(id), self.all[id]);
        let (quarantine, mut ensemble) =
            (&self.brokers.entry(broker).quarantine, Ensemble::default());
        for place in 0..quorums.ensemble {
            let usable = turn.around.bookies().usable();
            let picked = quarantine.pick(turn.now, usable, &ensemble, draw.fork(place.into()));
            picked.into_iter().for_each(|bookie| ensemble.set(place.into(), bookie));
        }
        self.place(id, ensemble);
    }

    /// One of the broker's periodic tasks, each of which has its own phase.
    fn ticks_of(&self, broker: ProcessId, period: Span) -> Ticker {
        let phase = self.random.at(broker.0.into(), period.as_micros()).within(period);
        Ticker::new(Time::ZERO + phase, period)
    }
}
