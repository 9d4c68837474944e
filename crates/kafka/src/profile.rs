//! The validated settings of one pod spec.

use std::sync::Arc;

use rollcast_engine::{Draw, Span, Time, Timing};
use rollcast_rollout::{MOST_PODS, NativeReader, Notes, Problem, Status};

use crate::config::{AppConfig, Commit, KafkaConfig, KafkaTiming, LeaveOnClose};
use crate::log::Log;
use crate::pace::Pace;
use crate::settings::{Broker, Consumer, Side, known_names};
use crate::topics::{Shape, Topics};

/// The most members that a group may have.
const MOST_MEMBERS: u32 = 20_000;

/// The settings of one pod spec, and the size of the group that goes with it.
pub struct Spec {
    pub(crate) replicas: u32,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) broker: Arc<Broker>,
    pub(crate) profile: Arc<Profile>,
}

/// Everything that shapes a member's behaviour.
pub(crate) struct Profile {
    pub(crate) consumer: Arc<Consumer>,
    /// Its subscription, ascending.
    pub(crate) topics: Arc<[u32]>,
    pub(crate) app: AppConfig,
    pub(crate) commit: Commit,
    pub(crate) concurrency: u32,
    pub(crate) timing: Timings,
    pub(crate) pace: Pace,
    append_linger: Span,
    unreadable: Option<Unreadable>,
}

pub(crate) struct Timings {
    pub(crate) startup: Timing,
    pub(crate) shutdown: Timing,
    pub(crate) revoke: Timing,
    pub(crate) assign: Timing,
    pub(crate) network: Timing,
    pub(crate) poll: Timing,
}

struct Unreadable {
    topic: Option<u32>,
    /// Ascending, or empty for all.
    numbers: Vec<u32>,
    until: Time,
}

impl Spec {
    pub(crate) fn new(
        config: &KafkaConfig,
        running: &KafkaConfig,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        if config.broker != running.broker {
            let problem = Problem::new(
                "kafka.broker",
                "a revision or a pod cannot change the broker's settings",
            );
            return Err(problem.hint("set them at the top level or in a variant"));
        }
        let mut reader = NativeReader::new("kafka.broker", &config.broker);
        let broker = Broker::read(&mut reader)?;
        reader.finish(known_names(Side::Broker, &config.broker).into_iter(), notes);
        let mut reader = NativeReader::new("kafka.consumer", &config.consumer);
        let consumer = Consumer::read(&mut reader, config.app.client, &broker)?;
        reader.finish(known_names(Side::Consumer, &config.consumer).into_iter(), notes);

        let (replicas, concurrency) = size(config)?;
        let topics = Topics::new(running)?;
        let shapes =
            topics.shapes(config, running, size(running).map(|(pods, each)| pods * each)?)?;
        let (timing, pace) = timings(&config.timing, consumer.max_poll_records, notes);
        let implied = if consumer.auto_commits { Commit::Auto } else { Commit::AfterBatch };
        let profile = Profile {
            topics: (0..)
                .zip(&shapes)
                .filter(|(_, shape)| shape.subscribed)
                .map(|(at, _)| at)
                .collect(),
            consumer: Arc::new(consumer),
            app: config.app.clone(),
            commit: config.app.commit.unwrap_or(implied),
            concurrency,
            timing,
            pace,
            append_linger: broker.append_linger,
            unreadable: unreadable(&config.app, &topics, &shapes)?,
        };
        Ok(Self { replicas, shapes, broker: Arc::new(broker), profile: Arc::new(profile) })
    }
}

/// The number of pods, and of members in each.
fn size(config: &KafkaConfig) -> Result<(u32, u32), Problem> {
    let replicas =
        Problem::unless_in("kafka.replicas", config.replicas.unwrap_or(3), 0..=MOST_PODS)?;
    let most = MOST_MEMBERS / replicas.max(1);
    Ok((
        replicas,
        Problem::unless_in("kafka.app.concurrency", config.app.concurrency.unwrap_or(1), 1..=most)?,
    ))
}

fn timings(given: &KafkaTiming, max_records: u32, notes: &mut Notes) -> (Timings, Pace) {
    let micros = |micros| Timing::fixed(Span::from_micros(micros));
    let mut timing = |name, given, default, status| {
        notes.timing(&format!("kafka.timing.{name}"), given, default, status)
    };
    let jvm_start = Timing::log_normal(Span::from_secs(20), Span::from_secs(45));
    let startup = timing("startup", &given.startup, jvm_start, Status::Assumed);
    let shutdown = timing("shutdown", &given.shutdown, micros(2_000_000), Status::Assumed);
    let batch = timing("batch", &given.batch, micros(5_000), Status::Assumed);
    let record = timing("record", &given.record, micros(100), Status::Assumed);
    let timings = Timings {
        startup,
        shutdown,
        revoke: timing("revoke", &given.revoke, micros(0), Status::Assumed),
        assign: timing("assign", &given.assign, micros(0), Status::Assumed),
        network: timing("network", &given.network, micros(1_000), Status::Measured),
        poll: timing("poll", &given.poll, micros(100_000), Status::Measured),
    };
    (timings, Pace::new(batch, record, max_records))
}

fn unreadable(
    app: &AppConfig,
    topics: &Topics,
    shapes: &[Shape],
) -> Result<Option<Unreadable>, Problem> {
    let Some(given) = &app.unreadable else { return Ok(None) };
    let topic = given
        .topic
        .as_ref()
        .map(|name| topics.find("kafka.app.unreadable.topic", name))
        .transpose()?;
    let affected =
        (0..).zip(shapes).filter(|(number, _)| topic.is_none_or(|topic| topic == *number));
    let last = affected.map(|(_, shape)| shape.partitions - 1).max().unwrap_or(0);
    for (index, &number) in given.partitions.iter().enumerate() {
        Problem::unless_in(format!("kafka.app.unreadable.partitions.{index}"), number, 0..=last)?;
    }
    let mut numbers = given.partitions.clone();
    numbers.sort_unstable();
    Ok(Some(Unreadable {
        topic,
        numbers,
        until: given.until.map_or(Time::NEVER, |until| Time::ZERO + until),
    }))
}

impl Profile {
    pub(crate) fn subscribes(&self, topic: u32) -> bool {
        self.topics.binary_search(&topic).is_ok()
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        self.timing.revoke.high().max(self.timing.assign.high()) > Span::ZERO
    }

    pub(crate) fn leaves_on_close(&self) -> bool {
        match self.app.leave_on_close {
            LeaveOnClose::IfDynamic => self.consumer.instance_id.is_none(),
            LeaveOnClose::Always => true,
            LeaveOnClose::Never => false,
        }
    }

    /// A write to the group's log: the coordinator's linger, then replication.
    pub(crate) fn write_latency(&self) -> Span {
        self.append_linger + self.timing.network.median() * 2
    }

    pub(crate) fn commit_latency(&self, draw: Draw) -> Span {
        self.write_latency() + self.timing.network.sample(draw)
    }

    /// The offset below which this revision cannot read the partition, if there is one.
    #[inline]
    pub(crate) fn unreadable_until(&self, partition: u32, log: &Log) -> Option<Time> {
        let Unreadable { topic, numbers, until } = self.unreadable.as_ref()?;
        let affected = topic.is_none_or(|topic| topic == log.topic(partition))
            && (numbers.is_empty() || numbers.binary_search(&log.number(partition)).is_ok());
        affected.then_some(*until)
    }
}
