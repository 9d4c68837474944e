use crate::vocabulary;

vocabulary! {
    /// A score of one run.
    Metric {
        DowntimeSeconds = "downtime_seconds", "The integral of the share of traffic that is not served.";
        UnavailableSeconds = "unavailable_seconds", "The sum over units of the integral of their unserved share of clients.";
        MaxOutageSeconds = "max_outage_seconds", "The longest outage of any unit.";
        Outages = "outages", "How many outages there were. A unit's windows closer than `outage_gap` are one.";
        MaxDelaySeconds = "max_delay_seconds", "The longest that any message waited, through outage, overload and catch-up.";
        DelayedMessages = "delayed_messages", "Messages that arrived during an outage window.";
        PeakUnavailableFraction = "peak_unavailable_fraction", "The largest share of units down at once.";
        Moves = "moves", "How often a unit was served by another pod name than last served it.";
        MaxMovesPerUnit = "max_moves_per_unit", "The most moves of any one unit.";
        Completed = "completed", "1 if the rollout finished, else 0.";
        Settled = "settled", "1 if the cluster then went quiet, else 0.";
        RolloutSeconds = "rollout_seconds", "The time until the last gate passed. A Deployment's last old pods may still be stopping.";
        SettleSeconds = "settle_seconds", "The time from then until the last move, with the lag drained.";
        ForcedKills = "forced_kills", "Grace periods that ran out.";
        ContainerRestarts = "container_restarts", "Containers that the kubelet restarted in their pod.";
        ExtraPodSeconds = "extra_pod_seconds", "Capacity used above the replica count.";
        SheddingMoves = "shedding_moves", "Pulsar: moves made by the shedder.";
        Splits = "splits", "Pulsar: bundles that were split.";
        Lookups = "lookups", "Pulsar: lookups that clients sent. A redirected reconnect is none.";
        LeaderChanges = "leader_changes", "Pulsar: elections of a new leader.";
        FailedSends = "failed_sends", "Pulsar: messages that failed in the producer's queue.";
        MaxDrainSeconds = "max_drain_seconds", "Pulsar: the longest that a stopping broker spent releasing its bundles.";
        OverloadSeconds = "overload_seconds", "Pulsar: the sum over brokers of the time spent above capacity.";
        PeakBrokerLoad = "peak_broker_load", "Pulsar: the highest load of any broker, as a fraction of its limiting resource.";
        FinalLoadStd = "final_load_std", "Pulsar: the standard deviation of the brokers' loads at the end.";
        FinalMinLoad = "final_min_load", "Pulsar: the load of the emptiest broker at the end.";
        FinalMaxLoad = "final_max_load", "Pulsar: the load of the busiest broker at the end.";
        Rebalances = "rebalances", "Kafka: generations or group epochs. It does not rank protocols.";
        BystanderSeconds = "bystander_seconds", "Kafka: the part of `unavailable_seconds` whose owner was neither stopping nor dead.";
        OverlapSeconds = "overlap_seconds", "Kafka: partition-seconds in which two members both believed that they held a partition.";
        PeakLag = "peak_lag", "Kafka: the peak of records produced but not yet processed, for the whole group.";
        PeakPartitionLag = "peak_partition_lag", "Kafka: the same for the worst single partition.";
        Duplicates = "duplicates", "Kafka: records processed more than once.";
        LostMessages = "lost_messages", "Kafka: records that were committed but never processed.";
        SkippedMessages = "skipped_messages", "Kafka: unreadable records that were skipped.";
    }
}

/// What a metric's number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// A length of time.
    Seconds,
    /// Time summed over units, brokers or pods.
    SummedSeconds,
    /// Events or messages.
    Count,
    /// A share, where 1 is all. Loads may exceed it.
    Fraction,
    /// 0 or 1 in a run, so its mean is a share of runs.
    Flag,
}

impl Metric {
    /// What its number counts.
    pub const fn quantity(self) -> Quantity {
        match self {
            Self::DowntimeSeconds
            | Self::MaxOutageSeconds
            | Self::MaxDelaySeconds
            | Self::RolloutSeconds
            | Self::SettleSeconds
            | Self::MaxDrainSeconds => Quantity::Seconds,
            Self::UnavailableSeconds
            | Self::ExtraPodSeconds
            | Self::OverloadSeconds
            | Self::BystanderSeconds
            | Self::OverlapSeconds => Quantity::SummedSeconds,
            Self::PeakUnavailableFraction
            | Self::PeakBrokerLoad
            | Self::FinalLoadStd
            | Self::FinalMinLoad
            | Self::FinalMaxLoad => Quantity::Fraction,
            Self::Completed | Self::Settled => Quantity::Flag,
            _ => Quantity::Count,
        }
    }

    /// Whether more of it is good. Of every other metric, less is.
    pub const fn higher_is_better(self) -> bool {
        matches!(self, Self::Completed | Self::Settled | Self::FinalMinLoad)
    }
}
