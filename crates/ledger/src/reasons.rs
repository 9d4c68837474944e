use crate::vocabulary::vocabulary;

vocabulary! {
    /// Why a harm came about. In an outage, it is the first thing that the unit still lacks.
    Cause {
        Handoff = "handoff", "the old owner's handover", "The old owner is still closing the bundle or handing it over.";
        LeaseExpiry = "lease-expiry", "a dead broker's lease", "A dead or frozen broker holds the lease until its session expires.";
        BrokerRestart = "broker-restart", "no broker being up", "No broker that could serve the bundle is up yet.";
        CrashRecovery = "crash-recovery", "the cleanup after a crash", "The bundle is still recorded as a dead broker's, until the leader cleans up.";
        MetadataOutage = "metadata-outage", "a metadata outage", "The metadata store cannot be reached.";
        LeaderElection = "leader-election", "a leader election", "There is no working leader to place the bundle.";
        Lookup = "lookup", "lookups", "A client is asking for the owner, or connecting to it.";
        Dns = "dns", "names that do not resolve", "A broker's name did not resolve, and the client waits to try again.";
        TopicLoad = "topic-load", "topic loads", "The new owner is loading the topics.";
        ClientBackoff = "client-backoff", "the clients' backoff", "The cluster could serve the unit, but the client is waiting to retry.";
        Rebalance = "rebalance", "rebalances", "The group has not yet handed the partition to its next owner.";
        MemberRestart = "member-restart", "a member's restart", "The partition is kept for a member that is restarting.";
        SessionExpiry = "session-expiry", "a gone member's session", "A member that is gone keeps the partition until its session expires.";
        WarmUp = "warm-up", "assign callbacks", "The new owner is running its assign callback.";
        PoisonRecord = "poison-record", "an unreadable record", "The owner is blocked by a record that it cannot read.";
        Overload = "overload", "overload", "More traffic is offered than its pod can serve.";
        KeepAlive = "keep-alive", "dead connections", "Clients wait for the keep-alive to notice a dead connection.";
        ConnectTimeout = "connect-timeout", "connects that hang", "A client dialled an address that has vanished, and waits for its connection timeout.";
        Stall = "stall", "a stalled consumer", "The owner keeps the partition, but processes nothing.";
        TooFewBookies = "too-few-bookies", "too few bookies", "Fewer bookies are up than a ledger needs.";
        SilentBookie = "silent-bookie", "a silent bookie", "Writes wait for a bookie that does not answer.";
        LedgerRecovery = "ledger-recovery", "ledger recovery", "A crashed broker's ledger cannot be recovered, as its bookies are away.";
        ProxyRestart = "proxy-restart", "no proxy being up", "No proxy is Ready to take the client.";
        MemberDeath = "member-death", "a member's death", "A member ended without committing the records that it had processed.";
        Eviction = "eviction", "an evicted member", "The group gave the partition away while its member was still working on it.";
        EarlyCommit = "early-commit", "commits ahead of the work", "Offsets were committed before their records were processed, and the member never got to them.";
        OffsetReset = "offset-reset", "an offset reset", "The group had no committed offset, so it started where `auto.offset.reset` says.";
        Unknown = "unknown", "an unknown cause", "The files of an observed rollout do not show why.";
        LeaderMove = "leader-move", "leader moves", "Clients are finding the partition's new leader.";
        Fencing = "fencing", "a dead broker's session", "A dead or frozen broker still leads, or is still in the ISR, until it is fenced.";
        NoLeader = "no-leader", "offline partitions", "No replica that may lead the partition is up.";
        UnderMinIsr = "under-min-isr", "too few replicas in sync", "The ISR is below `min.insync.replicas`.";
        ReplicaCatchUp = "replica-catch-up", "a follower's catch-up", "The high watermark waits for a follower that is catching up.";
        FetchBackoff = "fetch-backoff", "the followers' backoff", "The followers asked the new leader too early, and wait to ask again.";
        RequestTimeout = "request-timeout", "requests to a silent broker", "The partition has a new leader, but clients still wait for the old one's answer.";
        Unreachable = "unreachable", "a leader out of reach", "The broker serves, but clients have no way to it yet.";
        NoQuorum = "no-quorum", "no active controller", "No controller is active to fence a broker, elect a leader or change an ISR.";
        Coordinator = "coordinator", "the group's coordinator", "The owner is blocked in a commit that the coordinator cannot take.";
        Unreplicated = "unreplicated", "records that no follower had", "A leader acknowledged records that its successor had not fetched.";
        UncleanElection = "unclean-election", "unclean elections", "A replica from outside the ISR became the leader.";
        LostDisk = "lost-disk", "a lost disk", "The last replica in sync came back with an empty disk.";
        ProducerRetry = "producer-retry", "producers' retries", "A producer that is not idempotent sent again what had been written.";
    }
}

vocabulary! {
    /// What opened an outage window, or made a unit move.
    Trigger {
        Shutdown = "shutdown", "a graceful stop", "Its owner stopped gracefully.";
        ForcedKill = "forced-kill", "a forced kill", "Its owner was killed when the grace period ran out.";
        Crash = "crash", "a crash", "Its owner crashed, was killed or lost its node.";
        Shedding = "shedding", "load shedding", "The load manager shed it.";
        Split = "split", "a bundle split", "It was unloaded after a split.";
        ManualUnload = "manual-unload", "an unload by hand", "An operator or a procedure unloaded it.";
        SessionLoss = "session-loss", "a lost session", "Its owner was alive, but paused or lost its session.";
        MemberJoin = "member-join", "a member joining", "Another member joined the group.";
        MemberLeave = "member-leave", "a member leaving", "Another member left the group.";
        TopicGrowth = "topic-growth", "new partitions", "A topic gained partitions.";
        BadRecord = "bad-record", "an unreadable record", "Its owner met a record that it cannot read.";
        Migration = "migration", "a change of load manager", "Lookups were redirected to the other kind of load manager.";
        BrokerReturn = "broker-return", "a broker's return", "A broker that holds a replica of it came back.";
        PreferredElection = "preferred-election", "a preferred election", "Its leader went back to the preferred replica.";
    }
}
