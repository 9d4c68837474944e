//! The consumer's properties.

use rollcast_engine::Span;
use rollcast_rollout::{NativeReader, Problem};

use super::broker::within;
use super::{Broker, IdPattern, SERVER_ASSIGNORS, items, millis};
use crate::assignors::Assignor;
use crate::config::Client;

const STRATEGY: &str = "partition.assignment.strategy";
const SESSION: &str = "session.timeout.ms";
const HEARTBEAT: &str = "heartbeat.interval.ms";
const MAX_POLL: &str = "max.poll.interval.ms";
const REMOTE: &str = "group.remote.assignor";

/// Java's class names, then librdkafka's names.
const ASSIGNORS: [(&str, Assignor); 8] = [
    ("RangeAssignor", Assignor::Range),
    ("RoundRobinAssignor", Assignor::RoundRobin),
    ("StickyAssignor", Assignor::Sticky),
    ("CooperativeStickyAssignor", Assignor::CooperativeSticky),
    ("range", Assignor::Range),
    ("roundrobin", Assignor::RoundRobin),
    ("sticky", Assignor::Sticky),
    ("cooperative-sticky", Assignor::CooperativeSticky),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
}

#[derive(Debug)]
pub(crate) struct Consumer {
    pub(crate) protocol: Protocol,
    /// The broker's, under the consumer protocol. So is the heartbeat interval.
    pub(crate) session_timeout: Span,
    pub(crate) heartbeat_interval: Span,
    /// In order of preference. Empty under the consumer protocol.
    pub(crate) assignors: Vec<Assignor>,
    pub(crate) remote_assignor: Option<Assignor>,
    pub(crate) max_poll_interval: Span,
    pub(crate) max_poll_records: u32,
    pub(crate) auto_commits: bool,
    pub(crate) auto_commit_interval: Span,
    pub(crate) resets_to_latest: bool,
    pub(crate) metadata_max_age: Span,
    pub(crate) instance_id: Option<IdPattern>,
    pub(crate) client_id: Option<IdPattern>,
}

impl Consumer {
    pub(crate) fn read(
        reader: &mut NativeReader<'_>,
        client: Client,
        broker: &Broker,
    ) -> Result<Self, Problem> {
        let protocols = [("classic", Protocol::Classic), ("consumer", Protocol::Consumer)];
        let reset = reader.text("auto.offset.reset").unwrap_or("latest").to_lowercase();
        let mut consumer = Self {
            protocol: reader.choice("group.protocol", &protocols)?.unwrap_or(Protocol::Classic),
            session_timeout: broker.session_timeout,
            heartbeat_interval: broker.heartbeat_interval,
            assignors: Vec::new(),
            remote_assignor: reader.choice(REMOTE, &SERVER_ASSIGNORS)?,
            max_poll_interval: reader.millis(MAX_POLL, 300_000, 1)?,
            max_poll_records: reader.integer("max.poll.records", 500, 1..=i32::MAX.into())? as u32,
            auto_commits: reader.flag("enable.auto.commit", true)?,
            auto_commit_interval: reader
                .millis("auto.commit.interval.ms", 5_000, 0)?
                .max(Span::from_millis(1)),
            resets_to_latest: ["latest", "largest", "end"].contains(&reset.as_str()),
            metadata_max_age: reader.millis("metadata.max.age.ms", 300_000, 0)?,
            instance_id: IdPattern::read(reader, "group.instance.id", true)?,
            client_id: IdPattern::read(reader, "client.id", false)?,
        };
        match consumer.protocol {
            Protocol::Classic => consumer.read_classic(reader, client, broker)?,
            Protocol::Consumer => consumer.check_consumer_protocol(reader, broker)?,
        }
        Ok(consumer)
    }

    /// A member keeps its partitions through a rebalance only if all its assignors allow that.
    pub(crate) fn is_cooperative(&self) -> bool {
        self.assignors.iter().all(|&assignor| assignor == Assignor::CooperativeSticky)
    }

    fn read_classic(
        &mut self,
        reader: &mut NativeReader<'_>,
        client: Client,
        broker: &Broker,
    ) -> Result<(), Problem> {
        if self.remote_assignor.is_some() {
            return Err(misplaced(reader, REMOTE, "classic"));
        }
        let session = reader.millis(SESSION, 45_000, 1)?;
        let bounds = ["group.min.session.timeout.ms", "group.max.session.timeout.ms"];
        self.session_timeout = within(reader, SESSION, session, &broker.classic_sessions, bounds)?;
        self.heartbeat_interval = reader.millis(HEARTBEAT, 3_000, 1)?;
        if self.heartbeat_interval >= session {
            let message = format!(
                "Kafka refuses `{HEARTBEAT}` = {}: the heartbeat must be lower than `{SESSION}` = {}",
                millis(self.heartbeat_interval),
                millis(session)
            );
            return Err(reader
                .problem(HEARTBEAT, message)
                .hint("use at most a third of the session timeout"));
        }
        let default =
            if client == Client::Java { "range,cooperative-sticky" } else { "range,roundrobin" };
        let list = reader.text(STRATEGY).filter(|list| items(list).next().is_some());
        for item in items(list.unwrap_or(default)) {
            let assignor = reader.choose(STRATEGY, item, &ASSIGNORS)?;
            if !self.assignors.contains(&assignor) {
                self.assignors.push(assignor);
            }
        }
        if client == Client::Librdkafka { self.check_librdkafka(reader) } else { Ok(()) }
    }

    fn check_librdkafka(&self, reader: &NativeReader<'_>) -> Result<(), Problem> {
        if self.assignors.contains(&Assignor::Sticky) {
            let problem = reader.problem(STRATEGY, "librdkafka has no eager sticky assignor");
            return Err(problem.hint("use range, roundrobin or cooperative-sticky"));
        }
        if self.assignors.contains(&Assignor::CooperativeSticky) && !self.is_cooperative() {
            let message = "librdkafka refuses a list of both eager and cooperative assignors";
            return Err(reader
                .problem(STRATEGY, message)
                .hint("switch with the strategy `recreate`"));
        }
        if self.max_poll_interval < self.session_timeout {
            let problem = reader
                .problem(MAX_POLL, format!("librdkafka refuses a `{MAX_POLL}` below `{SESSION}`"));
            return Err(problem.hint(format!("use at least {}", millis(self.session_timeout))));
        }
        Ok(())
    }

    fn check_consumer_protocol(
        &self,
        reader: &mut NativeReader<'_>,
        broker: &Broker,
    ) -> Result<(), Problem> {
        if let Some(name) =
            [SESSION, HEARTBEAT, STRATEGY].into_iter().find(|name| reader.text(name).is_some())
        {
            return Err(misplaced(reader, name, "consumer"));
        }
        if self.remote_assignor.is_some_and(|assignor| !broker.assignors.contains(&assignor)) {
            let problem = reader.problem(REMOTE, "the broker does not offer this assignor");
            return Err(problem.hint("add it to `group.consumer.assignors` under `kafka.broker`"));
        }
        Ok(())
    }
}

fn misplaced(reader: &NativeReader<'_>, name: &str, protocol: &str) -> Problem {
    let problem =
        reader.problem(name, format!("Kafka refuses `{name}` when `group.protocol` is {protocol}"));
    problem.hint(format!(
        "remove it, or unset it with `kafka.consumer.{name}: null` where the protocol changes"
    ))
}
