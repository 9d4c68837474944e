//! The systems and their tiers, and where a scenario keeps each one's settings.

/// The system that is rolled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// Pulsar's brokers, and the tiers around them.
    Pulsar,
    /// A Kafka consumer group, or the brokers beneath it.
    Kafka,
}

impl System {
    /// The key of its block in a scenario.
    pub fn key(self) -> &'static str {
        match self {
            Self::Pulsar => "pulsar",
            Self::Kafka => "kafka",
        }
    }

    /// What is served or not, and what that belongs to.
    pub fn unit_names(self) -> (&'static str, &'static str) {
        match self {
            Self::Pulsar => ("bundle", "namespace"),
            Self::Kafka => ("partition", "topic"),
        }
    }
}

/// Pods of one kind. A system's come in the order in which its makers say to upgrade them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Pulsar's ZooKeeper.
    ZooKeeper,
    /// Pulsar's bookies.
    Bookies,
    /// Pulsar's brokers, its main tier.
    Brokers,
    /// Pulsar's proxies.
    Proxies,
    /// Kafka's controllers, where they have pods of their own.
    Controllers,
    /// Kafka's brokers.
    KafkaBrokers,
    /// Kafka's consumers, its main tier.
    Consumers,
}

impl Tier {
    /// Its name in a scenario.
    pub fn name(self) -> &'static str {
        match self {
            Self::ZooKeeper => "zookeeper",
            Self::Bookies => "bookies",
            Self::Brokers | Self::KafkaBrokers => "brokers",
            Self::Proxies => "proxies",
            Self::Controllers => "controllers",
            Self::Consumers => "consumers",
        }
    }

    /// The tiers of `system`.
    pub fn all_of(system: System) -> &'static [Self] {
        match system {
            System::Pulsar => &[Self::ZooKeeper, Self::Bookies, Self::Brokers, Self::Proxies],
            System::Kafka => &[Self::Controllers, Self::KafkaBrokers, Self::Consumers],
        }
    }

    /// Whether the top level of a scenario describes it.
    pub fn is_main(self) -> bool {
        matches!(self, Self::Brokers | Self::Consumers)
    }

    /// The path of `key` in its own block.
    pub(crate) fn own(self, key: &str) -> String {
        match self {
            Self::Brokers => format!("pulsar.{key}"),
            Self::Consumers => format!("kafka.{key}"),
            _ => format!("tiers.{}.{key}", self.name()),
        }
    }

    /// The path of its count of pods.
    pub fn replicas(self) -> String {
        self.own(if self == Self::Brokers { "brokers" } else { "replicas" })
    }

    /// The path of `key` in its `kubernetes` block.
    pub fn kubernetes(self, key: &str) -> String {
        let path = format!("kubernetes.{key}");
        if self.is_main() { path } else { self.own(&path) }
    }

    /// The path of the way in which its pods are replaced.
    pub fn strategy(self) -> String {
        if self.is_main() {
            "rollout.strategy".into()
        } else {
            format!("rollout.strategies.{}", self.name())
        }
    }
}
