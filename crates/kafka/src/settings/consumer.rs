//! The consumer's properties.

use rollcast_engine::Span;
use rollcast_rollout::{NativeReader, Problem, short_class_name};

use super::broker::{Broker, within};
use super::id_pattern::IdPattern;
use super::reset::Reset;
use super::values::{SERVER_ASSIGNORS, items, millis};
use crate::assignors::Assignor;
use crate::config::Client;

const STRATEGY: &str = "partition.assignment.strategy";
const SESSION: &str = "session.timeout.ms";
const HEARTBEAT: &str = "heartbeat.interval.ms";
const MAX_POLL: &str = "max.poll.interval.ms";
const PROTOCOL: &str = "group.protocol";
const INSTANCE_ID: &str = "group.instance.id";
const REMOTE: &str = "group.remote.assignor";

/// Java's class names, then librdkafka's names for the same four.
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

#[derive(Clone, Debug)]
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
    /// [`Span::LONGEST`] if the timer is off.
    pub(crate) auto_commit_interval: Span,
    /// Whether a commit in the middle of a batch covers that batch.
    pub(crate) stores_on_poll: bool,
    pub(crate) reset: Reset,
    /// How often it looks for new partitions.
    pub(crate) metadata_refresh: Span,
    /// How long the broker holds a fetch that finds no record.
    pub(crate) fetch_wait: Span,
    pub(crate) group_id: Option<IdPattern>,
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
        let is_java = client == Client::Java;
        // librdkafka's poll returns one record. There the setting stands for a call that asks for more.
        let records = if is_java { 500 } else { 1 };
        let commit_interval = reader.millis("auto.commit.interval.ms", 5_000, 0)?;
        let metadata_refresh =
            reader.millis(metadata_refresh_name(client), 300_000, if is_java { 0 } else { -1 })?;
        // To librdkafka a period of zero means never, and to the Java client all the time.
        let period = |span| match span {
            Span::ZERO if is_java => Span::from_millis(1),
            Span::ZERO => Span::LONGEST,
            span => span,
        };
        let mut consumer = Self {
            protocol: reader.choice(PROTOCOL, &protocols)?.unwrap_or(Protocol::Classic),
            session_timeout: broker.session_timeout,
            heartbeat_interval: broker.heartbeat_interval,
            assignors: Vec::new(),
            remote_assignor: reader.choice(REMOTE, &SERVER_ASSIGNORS)?,
            max_poll_interval: reader.millis(MAX_POLL, 300_000, 1)?,
            max_poll_records: reader.integer("max.poll.records", records, 1..=i32::MAX.into())?
                as u32,
            auto_commits: reader.flag("enable.auto.commit", true)?,
            auto_commit_interval: period(commit_interval),
            stores_on_poll: is_java || reader.flag("enable.auto.offset.store", true)?,
            reset: Reset::read(reader, client)?,
            metadata_refresh: period(metadata_refresh),
            fetch_wait: if is_java {
                reader.millis("fetch.max.wait.ms", 500, 0)?
            } else {
                Span::ZERO
            },
            group_id: IdPattern::read(reader, "group.id", false)?,
            instance_id: IdPattern::read(reader, INSTANCE_ID, true)?,
            client_id: IdPattern::read(reader, "client.id", false)?,
        };
        let odd =
            consumer.instance_id.as_ref().filter(|_| is_java).and_then(IdPattern::odd_character);
        if let Some(odd) = odd {
            let problem = reader.problem(
                INSTANCE_ID,
                format!("the Java client refuses {odd:?} in `{INSTANCE_ID}`"),
            );
            return Err(problem.hint("use only letters, digits, `.`, `_` and `-`"));
        }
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
        let default = if client == Client::Java {
            "RangeAssignor,CooperativeStickyAssignor"
        } else {
            "range,roundrobin"
        };
        let list = reader.text(STRATEGY).filter(|list| items(list).next().is_some());
        for item in items(list.unwrap_or(default)) {
            let assignor = reader.choose(STRATEGY, item, &ASSIGNORS)?;
            let (classes, short) = (&ASSIGNORS[..4], short_class_name(item));
            if client == Client::Java
                && !classes.iter().any(|(class, _)| class.eq_ignore_ascii_case(short))
            {
                let class = classes
                    .iter()
                    .find(|&&(_, other)| other == assignor)
                    .map_or("", |found| found.0);
                let problem = reader.problem(
                    STRATEGY,
                    format!("`{item}` is librdkafka's name, which the Java client refuses"),
                );
                return Err(
                    problem.hint(format!("use `{class}`, or set `kafka.app.client: librdkafka`"))
                );
            }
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
        if !broker.has_consumer_protocol {
            let problem =
                reader.problem(PROTOCOL, "these brokers do not offer the consumer protocol");
            return Err(problem.hint("it needs Kafka 4.0 or later, and `consumer` among `group.coordinator.rebalance.protocols`"));
        }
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

/// An assignor as a client's `partition.assignment.strategy` must spell it.
pub(crate) fn assignor_name(assignor: Assignor, client: Client) -> String {
    let mut names =
        ASSIGNORS.iter().filter(|&&(_, other)| other == assignor).map(|&(name, _)| name);
    match client {
        Client::Java => {
            format!("org.apache.kafka.clients.consumer.{}", names.next().unwrap_or_default())
        }
        Client::Librdkafka => names.next_back().unwrap_or_default().into(),
    }
}

/// The setting by which a client finds new partitions.
pub(crate) fn metadata_refresh_name(client: Client) -> &'static str {
    match client {
        Client::Java => "metadata.max.age.ms",
        Client::Librdkafka => "topic.metadata.refresh.interval.ms",
    }
}

fn misplaced(reader: &NativeReader<'_>, name: &str, protocol: &str) -> Problem {
    let problem =
        reader.problem(name, format!("Kafka refuses `{name}` when `group.protocol` is {protocol}"));
    problem.hint(format!(
        "remove it, or unset it with `kafka.consumer.{name}: null` where the protocol changes"
    ))
}
