//! What made outages longer than they had to be.

use rollcast_engine::Span;
use rollcast_ledger::{Cause, Metric, Trigger};
use rollcast_rollout::Finding;

use super::{Case, Finder, count, seconds};

pub(super) const ALL: &[Finder] =
    &[dns_gated, long_backoff, failed_sends, live_sessions_lost, rival_managers];

fn dns_gated(case: &Case<'_, '_>) -> Option<Finding> {
    let lost = case.cause(Cause::Dns);
    (lost >= 1.0 && case.templates().iter().any(|template| !template.publish_not_ready)).then(|| {
        let message = format!(
            "Brokers were given bundles before they were Ready, when their names did not resolve. That cost {lost:.0} bundle-seconds. Set publishNotReadyAddresses on the headless Service."
        );
        Finding::new("dns-gated-on-readiness", lost, message).fix("kubernetes.publishNotReadyAddresses", true)
    })
}

fn long_backoff(case: &Case<'_, '_>) -> Option<Finding> {
    let (waited, total) =
        (case.cause(Cause::ClientBackoff), case.metric(Metric::UnavailableSeconds));
    let longest = Span::from_secs_f64(case.metric(Metric::MaxOutageSeconds));
    let can_shorten = case.cx.world().client.backoff.longest() > Span::from_secs(5);
    (case.evidence.dead_expiries > 0 && can_shorten && longest > Span::from_secs(10) && waited > 0.2 * total).then(|| {
        let message = format!(
            "After a broker died, clients had doubled their backoff so often that {:.0}% of the outage passed with the cluster ready to serve them. The longest lasted {}. Cap the clients' backoff.",
            100.0 * waited / total,
            seconds(longest),
        );
        Finding::new("backoff-outlasts-recovery", waited, message).fix("pulsar.client.maxBackoffIntervalNanos", 2_000_000_000_u64)
    })
}

fn failed_sends(case: &Case<'_, '_>) -> Option<Finding> {
    let (failed, longest) =
        (case.metric(Metric::FailedSends), case.metric(Metric::MaxOutageSeconds));
    let timeout =
        case.cx.world().client.send_timeout.filter(|timeout| timeout.as_secs_f64() < longest);
    if failed < 1.0 {
        return None;
    }
    let weight = case.metric(Metric::UnavailableSeconds) * failed
        / case.metric(Metric::DelayedMessages).max(failed)
        / 4.0;
    let longest_text = seconds(Span::from_secs_f64(longest));
    Some(match timeout {
        Some(timeout) => {
            let message = format!(
                "{failed:.0} sends failed, because outages of up to {longest_text} outlasted the send timeout of {}. A longer timeout turns them into delay.",
                seconds(timeout),
            );
            Finding::new("sends-time-out", weight, message).fix(
                "pulsar.client.sendTimeoutMs",
                (longest * 1.5).ceil().clamp(30.0, 2e6) * 1000.0,
            )
        }
        None => {
            let message = format!(
                "{failed:.0} sends failed, because producers' queues filled during outages of up to {longest_text}. Let them block, or give them more memory."
            );
            Finding::new("producer-queues-fill", weight, message)
                .fix("pulsar.client.blockIfQueueFull", true)
        }
    })
}

fn live_sessions_lost(case: &Case<'_, '_>) -> Option<Finding> {
    let (session, weight) =
        (&case.cx.plan.running().conf.session, case.trigger(Trigger::SessionLoss));
    if case.evidence.halts > 0 {
        let message = format!(
            "{} halted with no drain on losing the metadata session. With the `reconnect` policy they would have served on.",
            count(case.evidence.halts, "broker"),
        );
        return Some(
            Finding::new("brokers-halt-on-session-loss", weight, message)
                .fix("pulsar.conf.zookeeperSessionExpiredPolicy", "reconnect"),
        );
    }
    let store = case.cx.world().store;
    let (timeout, longer) = (
        store.negotiate(session.timeout),
        store.negotiate((session.timeout * 3).min(Span::from_secs(300))),
    );
    let moves = case.cx.ledger.breakdown().moves(Trigger::SessionLoss);
    (case.evidence.live_expiries > 0 && moves > 0.0 && longer > timeout).then(|| {
        let message = format!(
            "The session timeout of {} expired {} that were alive, and {moves:.0} bundles moved. A longer one rides that out, and makes a crash cost more.",
            seconds(timeout),
            count(case.evidence.live_expiries, "broker"),
        );
        Finding::new("live-broker-expired", weight, message).fix(format!("pulsar.conf.{}", session.timeout_key), longer.as_micros() / 1000)
    })
}

fn rival_managers(case: &Case<'_, '_>) -> Option<Finding> {
    let fencings = case.evidence.fencings;
    (fencings > 0 && !case.cx.plan.running().conf.balancing.redirects_to_newest).then(|| {
        let message = format!(
            "The two load managers each gave the same bundles an owner, and the owners fenced each other {}. Roll out loadManagerMigrationEnabled before changing the load manager.",
            count(fencings, "time"),
        );
        Finding::new("load-managers-compete", f64::from(fencings), message).fix("pulsar.conf.loadManagerMigrationEnabled", true)
    })
}
