//! The validated settings of one pod spec.

use std::rc::Rc;
use std::sync::Arc;

use rollcast_engine::{Span, Time};
use rollcast_rollout::{MOST_PODS, NativeReader, Notes, Problem, Status};

use crate::config::{
    AppConfig, Client, Commit, KafkaConfig, LeaveOnClose, OnUnreadable, TopicConfig,
};
use crate::log::Log;
use crate::pace::Pace;
use crate::settings::{Broker, Consumer, Protocol, Reset, Side, known_names};
use crate::timings::Timings;
use crate::topics::{Shape, Topics};

/// The most members that a group may have.
const MOST_MEMBERS: u32 = 20_000;

/// The settings of one pod spec, and the size of the group that goes with it.
pub struct Spec {
    pub(crate) replicas: u32,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) broker: Arc<Broker>,
    pub(crate) profile: Profile,
}

/// Everything that shapes a member's behaviour.
#[derive(Clone)]
pub(crate) struct Profile {
    pub(crate) consumer: Arc<Consumer>,
    /// Its subscription, ascending.
    pub(crate) topics: Arc<[u32]>,
    pub(crate) app: AppConfig,
    pub(crate) commit: Commit,
    pub(crate) concurrency: u32,
    pub(crate) timing: Timings,
    pub(crate) pace: Pace,
    pub(crate) retention: Span,
    pub(crate) close_timeout: Span,
    /// A write to the group's log: the coordinator's linger, then replication.
    pub(crate) write_latency: Span,
    /// Two facts of `consumer`, which a member asks at every step.
    pub(crate) is_classic: bool,
    pub(crate) is_cooperative: bool,
    unreadable: Option<Unreadable>,
}

#[derive(Clone)]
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
        refuse_changes_to_the_cluster(config, running)?;
        let mut reader = NativeReader::new("kafka.broker", &config.broker);
        let broker = Broker::read(&mut reader, running.release)?;
        if let Some(name) =
            reader.asked().find(|&name| config.broker.0.get(name) != running.broker.0.get(name))
        {
            let problem = reader.problem(
                name,
                "a revision or a pod cannot change the broker's settings for groups",
            );
            return Err(problem.hint("set them at the top level or in a variant"));
        }
        reader.finish(known_names(Side::Broker, &config.broker).into_iter(), notes);
        let mut reader = NativeReader::new("kafka.consumer", &config.consumer);
        let consumer = Consumer::read(&mut reader, config.app.client, &broker)?;
        reader.finish(known_names(Side::Consumer, &config.consumer).into_iter(), notes);

        let (replicas, concurrency) = size(config)?;
        let topics = Topics::new(running)?;
        let shapes =
            topics.shapes(config, running, size(running).map(|(pods, each)| pods * each)?)?;
        // Consumers that never run rest on no guess.
        let mut unheard = Notes::default();
        let timing =
            Timings::new(config, &consumer, if replicas == 0 { &mut unheard } else { notes })?;
        let pace =
            Pace::new(timing.batch.clone(), timing.record.clone(), consumer.max_poll_records);
        let retention = retention(config, running, &consumer, notes);
        if replicas > 1 && consumer.group_id.as_ref().is_some_and(|id| !id.is_constant()) {
            let message = "each pod is a group of its own, so every record counts as a duplicate";
            let problem = Problem::new("kafka.consumer.group.id", message);
            notes.warn(problem.hint("if that is meant, forecast one pod with `kafka.replicas: 1`"));
        }
        let implied = if consumer.auto_commits { Commit::Auto } else { Commit::AfterBatch };
        let profile = Profile {
            topics: (0..)
                .zip(&shapes)
                .filter(|(_, shape)| shape.subscribed)
                .map(|(at, _)| at)
                .collect(),
            write_latency: broker.append_linger + timing.log_write.median(),
            is_classic: consumer.protocol == Protocol::Classic,
            is_cooperative: consumer.is_cooperative(),
            consumer: Arc::new(consumer),
            app: config.app.clone(),
            commit: config.app.commit.unwrap_or(implied),
            concurrency,
            timing,
            pace,
            retention,
            close_timeout: config.app.close_timeout.unwrap_or(Span::from_secs(30)),
            unreadable: unreadable(&config.app, &topics, &shapes)?,
        };
        Ok(Self { replicas, shapes, broker: Arc::new(broker), profile })
    }
}

fn refuse_changes_to_the_cluster(
    config: &KafkaConfig,
    running: &KafkaConfig,
) -> Result<(), Problem> {
    let is_held_alike = |(one, other): (&TopicConfig, &TopicConfig)| {
        (one.msg_size, one.replication_factor, &one.replicas, &one.leaders, &one.config)
            == (
                other.msg_size,
                other.replication_factor,
                &other.replicas,
                &other.leaders,
                &other.config,
            )
    };
    let changed = config.topics.iter().zip(&running.topics).position(|pair| !is_held_alike(pair));
    let (path, what) = match changed {
        Some(index) => (format!("kafka.topics.{index}"), "how a topic is held"),
        None if config.producer != running.producer => ("kafka.producer".into(), "the producers"),
        None if config.producers != running.producers => {
            ("kafka.producers".into(), "the producers")
        }
        None => return Ok(()),
    };
    Err(Problem::new(path, format!("a revision or a pod cannot change {what}"))
        .hint("set it at the top level or in a variant"))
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

/// How far back the topics hold records. It is noted only if a new group would read them all.
fn retention(
    config: &KafkaConfig,
    running: &KafkaConfig,
    consumer: &Consumer,
    notes: &mut Notes,
) -> Span {
    let default = Span::from_secs(7 * 24 * 3600);
    let is_new_group = config.consumer.0.get("group.id") != running.consumer.0.get("group.id")
        || consumer.group_id.as_ref().is_some_and(|id| !id.is_constant());
    if is_new_group && consumer.reset == Reset::Earliest {
        return notes.span("kafka.retention", config.retention, default, Status::Published);
    }
    config.retention.unwrap_or(default)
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
    /// A copy for one run. Threads that counted references to the same one would slow each other.
    pub(crate) fn unshared(&self) -> Rc<Self> {
        let (consumer, topics) =
            (Arc::new(Consumer::clone(&self.consumer)), self.topics[..].into());
        Rc::new(Self { consumer, topics, ..self.clone() })
    }

    pub(crate) fn subscribes(&self, topic: u32) -> bool {
        self.topics.binary_search(&topic).is_ok()
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        self.timing.revoke.high().max(self.timing.assign.high()) > Span::ZERO
    }

    pub(crate) fn is_librdkafka(&self) -> bool {
        self.app.client == Client::Librdkafka
    }

    /// Whether a change of its partitions must wait for the application to poll.
    pub(crate) fn has_listener(&self) -> bool {
        !self.is_librdkafka() || self.app.rebalance_callback.unwrap_or(true)
    }

    /// Until when records arrive that this revision skips.
    pub(crate) fn skips_until(&self) -> Option<Time> {
        let unreadable = self.unreadable.as_ref()?;
        (self.app.on_unreadable == OnUnreadable::Skip).then_some(unreadable.until)
    }

    /// librdkafka's call for a batch returns only once the batch is full, or its timeout is over.
    pub(crate) fn waits_to_fill_batches(&self) -> bool {
        self.is_librdkafka() && self.consumer.max_poll_records > 1
    }

    pub(crate) fn leaves_on_close(&self) -> bool {
        match self.app.leave_on_close {
            LeaveOnClose::IfDynamic => self.consumer.instance_id.is_none(),
            LeaveOnClose::Always => true,
            LeaveOnClose::Never => false,
        }
    }

    /// How far, at most, the commits of a member trail its traffic while it keeps up with `rate`.
    pub(crate) fn commit_age(&self, rate: f64) -> Span {
        let timer = if self.commit == Commit::Auto {
            self.consumer.auto_commit_interval
        } else {
            Span::ZERO
        };
        timer + self.pace.steady_cycle(rate).unwrap_or_default() * 3
    }

    /// The offset below which this revision cannot read the partition, if there is one.
    #[inline]
    pub(crate) fn unreadable_until(&self, partition: u32, log: &Log) -> Option<Time> {
        let unreadable = self.unreadable.as_ref()?;
        unreadable.affects(partition, log).then_some(unreadable.until)
    }
}

impl Unreadable {
    #[cold]
    fn affects(&self, partition: u32, log: &Log) -> bool {
        let Self { topic, numbers, .. } = self;
        topic.is_none_or(|topic| topic == log.topic(partition))
            && (numbers.is_empty() || numbers.binary_search(&log.number(partition)).is_ok())
    }
}
