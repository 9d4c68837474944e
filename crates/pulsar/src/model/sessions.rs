//! Who hears what becomes of the brokers' sessions in the metadata store.

use rollcast_ledger::Trigger;

use super::state::{Pulsar, connect, lend, network};
use crate::cluster::{Brokers, State};
use crate::message::{Cx, Message, Timer};
use crate::settings::Manager;
use crate::store;

impl Pulsar {
    #[inline(never)]
    pub(super) fn route_store(&mut self, input: store::Input, cx: &mut Cx<'_>) {
        let mut outputs = Vec::new();
        self.facts.store.handle(cx.now, input, &mut outputs);
        if let store::Input::Open(process, ..) = input {
            self.facts.stack.broker_connects(process, connect!(self, cx));
        }
        for output in outputs {
            match output {
                store::Output::Remind(at, alarm) => cx.schedule(at, Timer::Store(alarm).into()),
                store::Output::Ended { process, expired } => {
                    if expired {
                        cx.note_of(process, || {
                            "has its metadata session expired, and its records deleted".into()
                        });
                        self.evidence
                            .session_expired(self.facts.brokers.state(process) != State::Dead);
                    }
                    for bundle in self.managers.modular.session_ended(process) {
                        if self.facts.topics.host(bundle) == Some(process) {
                            self.clients.expect_newcomer(bundle, 0, network!(self, cx));
                        }
                    }
                    self.outbox.extend([
                        Message::Deregister(process),
                        Message::Resign(process),
                        Message::ChangedAll,
                    ]);
                }
                store::Output::Lost(process) => match Brokers::lose_session(process, cx) {
                    true => {
                        self.evidence.halts += 1;
                        self.exit(process, true, Trigger::SessionLoss, cx);
                    }
                    false => self.managers.extensible.table.session_lost(process, lend!(self, cx)),
                },
                store::Output::Restored(process) => {
                    self.facts.brokers.regain_session(process, &mut self.outbox);
                    self.managers.modular.revalidate(process, lend!(self, cx));
                }
                store::Output::Changed => {
                    self.facts.stack.store_changed(connect!(self, cx));
                    self.reconnected(cx);
                }
            }
        }
    }

    /// Some broker may be able to do what it could not.
    pub(super) fn reconnected(&mut self, cx: &mut Cx<'_>) {
        let is_back = |&mut (process, _): &mut _| self.facts.store.is_reachable(process);
        for (process, timer) in self.awaiting_store.extract_if(.., is_back) {
            cx.schedule_in(process, cx.now, timer.into());
        }
        self.facts.registry.call_election(Manager::Modular, cx);
        self.facts.registry.call_election(Manager::Extensible, cx);
        self.managers.extensible.table.store_changed(lend!(self, cx));
        self.outbox.push(Message::ChangedAll);
    }
}
