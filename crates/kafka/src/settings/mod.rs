//! Kafka's own settings, checked as the client and the broker check them.

mod broker;
mod consumer;
mod id_pattern;
mod known;

pub(crate) use broker::Broker;
pub(crate) use consumer::{Consumer, Protocol};
pub(crate) use id_pattern::IdPattern;
use rollcast_engine::Span;
use rollcast_rollout::{NativeReader, NativeSettings};

use crate::assignors::Assignor;
use crate::config::Client;

const SERVER_ASSIGNORS: [(&str, Assignor); 4] = [
    ("uniform", Assignor::ServerUniform),
    ("range", Assignor::ServerRange),
    ("UniformAssignor", Assignor::ServerUniform),
    ("RangeAssignor", Assignor::ServerRange),
];

/// Whose setting a name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// It belongs under `kafka.consumer`.
    Consumer,
    /// It belongs under `kafka.broker`.
    Broker,
}

/// The settings that shape a forecast.
pub fn modelled_names(side: Side) -> Vec<&'static str> {
    let none = NativeSettings::default();
    let (mut of_broker, mut of_consumer) =
        (NativeReader::new("", &none), NativeReader::new("", &none));
    let broker = Broker::read(&mut of_broker).expect("the defaults are valid");
    Consumer::read(&mut of_consumer, Client::Java, &broker).expect("the defaults are valid");
    let reader = if side == Side::Broker { of_broker } else { of_consumer };
    reader.asked().collect()
}

/// The names to accept without a warning: those of `settings` that Kafka has, and common others.
pub(crate) fn known_names(side: Side, settings: &NativeSettings) -> Vec<&str> {
    let given = settings.0.keys().map(String::as_str).filter(|name| known::is_known(side, name));
    given.chain(known::names(side)).collect()
}

/// A span as a setting gives it.
pub(crate) fn millis(span: Span) -> u64 {
    span.as_micros() / 1000
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
