use crate::vocabulary::vocabulary;

vocabulary! {
    /// A score of one run.
    Metric {
        DowntimeSeconds = "downtime_seconds", "downtime", "The integral of the share of traffic that is offered and not served: in an outage, under overload or behind a stalled consumer. Catching up earns no credit.";
        UnavailableSeconds = "unavailable_seconds", "summed outages", "The sum over units of the integral of their unserved share of clients.";
        MaxOutageSeconds = "max_outage_seconds", "longest outage", "The longest outage of any unit.";
        Outages = "outages", "outages", "How many outages there were. A unit's windows closer than `outage_gap` are one.";
        MaxDelaySeconds = "max_delay_seconds", "longest delay", "The longest that any message waited, through outage, overload and catch-up.";
        DelayedMessages = "delayed_messages", "delayed messages", "Messages that arrived during an outage window.";
        PeakUnavailableFraction = "peak_unavailable_fraction", "most down at once", "The largest share of units down at once.";
        Moves = "moves", "moves", "How often a unit was served by another pod name than last served it.";
        MaxMovesPerUnit = "max_moves_per_unit", "most moves of one unit", "The most moves of any one unit.";
        Completed = "completed", "completes", "1 if the rollout finished, else 0.";
        Settled = "settled", "settles", "1 if the cluster then went quiet, else 0.";
        FallsBehind = "falls_behind", "falls behind", "1 if the rollout finished, and long after it some traffic still went unserved most of the time, else 0.";
        OldPods = "old_pods", "pods left on the old revision", "Pods of the rolled tiers that run the original revision at the end.";
        RolloutSeconds = "rollout_seconds", "rollout time", "The time until the last gate passed. A Deployment's last old pods may still be stopping.";
        SettleSeconds = "settle_seconds", "time to settle", "The time from then until the last move, with the lag drained.";
        ForcedKills = "forced_kills", "forced kills", "Grace periods that ran out.";
        ContainerRestarts = "container_restarts", "container restarts", "Containers that the kubelet restarted in their pod.";
        ExtraPodSeconds = "extra_pod_seconds", "extra pod time", "Capacity used above the replica count.";
        SheddingMoves = "shedding_moves", "moves by the shedder", "Pulsar: moves made by the shedder.";
        Splits = "splits", "bundle splits", "Pulsar: bundles that were split.";
        Lookups = "lookups", "lookups", "Pulsar: lookups that clients sent. A redirected reconnect is none.";
        LeaderChanges = "leader_changes", "leader changes", "Elections of a new leader among Pulsar's brokers, or of an active Kafka controller.";
        FailedSends = "failed_sends", "failed sends", "Messages that a producer gave up on.";
        MaxDrainSeconds = "max_drain_seconds", "longest drain", "Pulsar: the longest that a stopping broker spent releasing its bundles.";
        OverloadSeconds = "overload_seconds", "time overloaded", "Pulsar: the sum over brokers of the time spent above capacity.";
        PeakBrokerLoad = "peak_broker_load", "peak broker load", "Pulsar: the highest load of any broker, as a fraction of its limiting resource.";
        FinalLoadStd = "final_load_std", "final spread of load", "Pulsar: the standard deviation of the brokers' loads at the end.";
        FinalMinLoad = "final_min_load", "final lowest load", "Pulsar: the load of the emptiest broker at the end.";
        FinalMaxLoad = "final_max_load", "final highest load", "Pulsar: the load of the busiest broker at the end.";
        EnsembleChanges = "ensemble_changes", "ensemble changes", "Pulsar with bookies: how often a topic's ledger moved to a spare bookie.";
        Quarantines = "quarantines", "quarantines", "Pulsar with bookies: how often a broker quarantined a bookie.";
        Rebalances = "rebalances", "rebalances", "Kafka: generations or group epochs. It does not rank protocols.";
        BystanderSeconds = "bystander_seconds", "bystanders' outages", "Kafka: the part of `unavailable_seconds` whose owner was neither stopping nor dead.";
        OverlapSeconds = "overlap_seconds", "time with two owners", "Kafka: partition-seconds in which two members both believed that they held a partition.";
        PeakLag = "peak_lag", "peak lag", "Kafka: the peak of records produced but not yet processed, for the whole group.";
        PeakPartitionLag = "peak_partition_lag", "peak lag of one partition", "Kafka: the same for the worst single partition.";
        Utilisation = "utilisation", "utilisation", "Kafka: the busiest member's traffic at the start, as a share of what it can process.";
        PeakUtilisation = "peak_utilisation", "peak utilisation", "Kafka: the highest such share of any member during the run. Above 100% its lag grows.";
        Duplicates = "duplicates", "duplicates", "Kafka: records processed more than once.";
        LostMessages = "lost_messages", "lost messages", "Kafka: records that nobody will process: committed too early, skipped by a reset, or acknowledged and then lost.";
        SkippedMessages = "skipped_messages", "skipped messages", "Kafka: unreadable records that were skipped.";
        LeaderMoves = "leader_moves", "leader moves", "Kafka brokers: how often a partition got another leader than its last.";
        OfflinePartitionSeconds = "offline_partition_seconds", "time offline", "Kafka brokers: partition-seconds with no leader.";
        UnderMinIsrPartitionSeconds = "under_min_isr_partition_seconds", "time under min ISR", "Kafka brokers: partition-seconds with a leader, but an ISR below `min.insync.replicas`.";
        UnderReplicatedPartitionSeconds = "under_replicated_partition_seconds", "time under-replicated", "Kafka brokers: partition-seconds with a leader, but a replica outside the ISR.";
        MaxCatchUpSeconds = "max_catch_up_seconds", "longest catch-up", "Kafka brokers: the longest that a broker took from opening its port to being in every ISR.";
        FailedReconciliations = "failed_reconciliations", "failed reconciliations", "Kafka brokers: how often Strimzi gave up on the roll, until its next reconciliation.";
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

/// What a metric counts for when two rollouts are weighed. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Whether the rollout ends, and the cluster recovers.
    Completion,
    /// Messages that are gone for good.
    Loss,
    /// Sends that the application sees fail.
    FailedSends,
    /// Time that clients wait.
    Delay,
    /// Messages that are handled twice.
    Duplicates,
    /// What the operator pays.
    Cost,
    /// It explains the others, and decides nothing.
    Detail,
}

impl Metric {
    /// What it counts for.
    pub const fn role(self) -> Role {
        match self {
            Self::Completed | Self::Settled | Self::FallsBehind => Role::Completion,
            Self::LostMessages | Self::SkippedMessages => Role::Loss,
            Self::FailedSends => Role::FailedSends,
            Self::DowntimeSeconds | Self::MaxOutageSeconds | Self::MaxDelaySeconds => Role::Delay,
            Self::Duplicates => Role::Duplicates,
            Self::RolloutSeconds | Self::ExtraPodSeconds | Self::Moves => Role::Cost,
            _ => Role::Detail,
        }
    }

    /// What its number counts.
    pub const fn quantity(self) -> Quantity {
        match self {
            Self::DowntimeSeconds
            | Self::MaxOutageSeconds
            | Self::MaxDelaySeconds
            | Self::RolloutSeconds
            | Self::SettleSeconds
            | Self::MaxCatchUpSeconds
            | Self::MaxDrainSeconds => Quantity::Seconds,
            Self::UnavailableSeconds
            | Self::ExtraPodSeconds
            | Self::OverloadSeconds
            | Self::OfflinePartitionSeconds
            | Self::UnderMinIsrPartitionSeconds
            | Self::UnderReplicatedPartitionSeconds
            | Self::BystanderSeconds
            | Self::OverlapSeconds => Quantity::SummedSeconds,
            Self::PeakUnavailableFraction
            | Self::Utilisation
            | Self::PeakUtilisation
            | Self::PeakBrokerLoad
            | Self::FinalLoadStd
            | Self::FinalMinLoad
            | Self::FinalMaxLoad => Quantity::Fraction,
            Self::Completed | Self::Settled | Self::FallsBehind => Quantity::Flag,
            _ => Quantity::Count,
        }
    }

    /// Whether more of it is good. Of every other metric, less is.
    pub const fn higher_is_better(self) -> bool {
        matches!(self, Self::Completed | Self::Settled | Self::FinalMinLoad)
    }
}
