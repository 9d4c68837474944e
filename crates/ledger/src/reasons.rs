use crate::vocabulary;

vocabulary! {
    /// The first thing that an unavailable unit still lacks at a given moment.
    Cause {
        Handoff = "handoff", "The old owner is still closing the bundle or handing it over.";
        LeaseExpiry = "lease-expiry", "A dead or frozen broker holds the lease until its session expires.";
        BrokerRestart = "broker-restart", "No broker that could serve the bundle is up yet.";
        CrashRecovery = "crash-recovery", "The bundle is still recorded as a dead broker's, until the leader cleans up.";
        MetadataOutage = "metadata-outage", "The metadata store cannot be reached.";
        LeaderElection = "leader-election", "There is no working leader to place the bundle.";
        Lookup = "lookup", "A client is asking for the owner, or connecting to it.";
        Dns = "dns", "A broker's name did not resolve, and the client waits to try again.";
        TopicLoad = "topic-load", "The new owner is loading the topics.";
        ClientBackoff = "client-backoff", "The cluster could serve the bundle, but the client is waiting to retry.";
        Rebalance = "rebalance", "The group has not yet handed the partition to its next owner.";
        MemberRestart = "member-restart", "The partition is kept for a member that is restarting.";
        SessionExpiry = "session-expiry", "A member that is gone keeps the partition until its session expires.";
        WarmUp = "warm-up", "The new owner is running its assign callback.";
        PoisonRecord = "poison-record", "The owner is blocked by a record that it cannot read.";
    }
}

vocabulary! {
    /// What opened an outage window, or made a unit move.
    Trigger {
        Shutdown = "shutdown", "Its owner stopped gracefully.";
        ForcedKill = "forced-kill", "Its owner was killed when the grace period ran out.";
        Crash = "crash", "Its owner crashed, was killed or lost its node.";
        Shedding = "shedding", "The load manager shed it.";
        Split = "split", "It was unloaded after a split.";
        ManualUnload = "manual-unload", "An operator or a procedure unloaded it.";
        SessionLoss = "session-loss", "Its owner was alive, but paused or lost its session.";
        MemberJoin = "member-join", "Another member joined the group.";
        MemberLeave = "member-leave", "Another member left the group.";
        TopicGrowth = "topic-growth", "A topic gained partitions.";
        BadRecord = "bad-record", "Its owner met a record that it cannot read.";
        Migration = "migration", "Lookups were redirected to the other kind of load manager.";
    }
}
