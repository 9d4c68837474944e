//! What made outages longer than they had to be, and what they cost producers.

use rollcast_engine::Span;
use rollcast_ledger::{Cause, Harm, Metric, Trigger};
use rollcast_rollout::findings::counted;
use rollcast_rollout::{Finding, Fix, StrategyKind};

use super::case::{Case, Finder, offering, seconds};
use crate::settings::{Library, Manager};

pub(super) const ALL: &[Finder] = &[
    dns_gated,
    dead_connections,
    hanging_connects,
    long_backoff,
    slow_topic_loads,
    failed_sends,
    live_sessions_lost,
    rival_managers,
    canary_of_another_manager,
];

/// A shorter outage is an ordinary move.
const LONG: Span = Span::from_secs(10);

fn dns_gated(case: &Case<'_>) -> Option<Finding> {
    let lost = case.cause(Cause::Dns);
    (lost >= 1.0 && case.templates().iter().any(|template| !template.publish_not_ready)).then(|| {
        let message = format!(
            "Clients were sent to brokers that were not Ready, whose names did not resolve. Bundles were out for {lost:.0} s in all because of it."
        );
        Finding::new("dns-gated-on-readiness", lost, message)
            .titled("Brokers get bundles before their names resolve")
            .offer(Fix::new("Publish the addresses of pods that are not Ready").set("kubernetes.publishNotReadyAddresses", true))
    })
}

fn connecting_briefly(fix: Fix, case: &Case<'_>) -> Fix {
    let timeout = case.world().client.connection_timeout.min(Span::from_secs(2));
    fix.set("pulsar.client.connectionTimeoutMs", timeout.as_micros() / 1000)
}

fn retrying_soon(fix: Fix, case: &Case<'_>) -> Fix {
    let client = &case.world().client;
    let longest = client.backoff.longest().min(Span::from_secs(2));
    let fix = fix.set("pulsar.client.maxBackoffIntervalNanos", longest.as_micros() * 1000);
    match client.library {
        Library::Go => fix.needs("a backoff policy of your own in each Go producer and consumer"),
        _ => fix,
    }
}

fn dead_connections(case: &Case<'_>) -> Option<Finding> {
    let (share, period) = (case.share(Cause::KeepAlive), case.world().client.keep_alive);
    (share > 0.2 && case.longest_outage() > LONG).then(|| {
        let message = format!(
            "A broker went silent with its connections open, and clients stayed on them for {:.0}% of the unavailable time. They notice only by their keep-alive, after {} to {}.",
            100.0 * share,
            seconds(period),
            seconds(period * 2),
        );
        let finding = Finding::new("dead-connections-go-unnoticed", case.cause(Cause::KeepAlive), message)
            .titled("Clients wait on a broker that has gone silent");
        let pinging = |title| Fix::new(title).set("pulsar.client.keepAliveIntervalSeconds", 5);
        let is_slow = period > Span::from_secs(5);
        let all = retrying_soon(connecting_briefly(pinging("Make clients ping, give up and retry sooner"), case), case);
        offering(finding, [is_slow.then_some(all), is_slow.then(|| pinging("Make clients ping more often"))])
    })
}

fn hanging_connects(case: &Case<'_>) -> Option<Finding> {
    let (share, timeout) =
        (case.share(Cause::ConnectTimeout), case.world().client.connection_timeout);
    (share > 0.2 && timeout > Span::from_secs(2)).then(|| {
        let message = format!(
            "Clients dialled an address that had vanished, and each try hung for the connection timeout of {}. For {:.0}% of the unavailable time nothing else held them up.",
            seconds(timeout),
            100.0 * share,
        );
        let brief = |title| connecting_briefly(Fix::new(title), case);
        Finding::new("connects-hang", case.cause(Cause::ConnectTimeout), message)
            .titled("Clients hang on an address that is gone")
            .offer(brief("Make clients give up a connect sooner"))
            .offer(retrying_soon(brief("Make clients give up a connect and retry sooner"), case))
    })
}

fn long_backoff(case: &Case<'_>) -> Option<Finding> {
    let (share, longest) = (case.share(Cause::ClientBackoff), case.longest_outage());
    let can_shorten = case.world().client.backoff.longest() > Span::from_secs(5);
    (case.evidence.dead_expiries > 0 && can_shorten && longest > LONG && share > 0.2).then(|| {
        let message = format!(
            "After a broker died, clients had doubled their backoff so often that {:.0}% of the unavailable time passed with the cluster ready to serve them. The longest outage lasted {}.",
            100.0 * share,
            seconds(longest),
        );
        Finding::new("backoff-outlasts-recovery", case.cause(Cause::ClientBackoff), message)
            .titled("Clients come back long after the cluster has")
            .offer(retrying_soon(Fix::new("Cap the clients' backoff"), case))
    })
}

fn slow_topic_loads(case: &Case<'_>) -> Option<Finding> {
    let (share, longest, topics) =
        (case.share(Cause::TopicLoad), case.longest_outage(), &case.facts.topics);
    // Waiting behind other bundles has a finding of its own.
    let is_own_time = longest > LONG && topics.longest_queue < longest / 2;
    (share > 0.5 && (is_own_time || topics.timeouts > 0)).then(|| {
        let timeout = case.running().conf.serving.topic_load_timeout;
        let overdue = match topics.timeouts {
            0 => String::new(),
            times => format!(" Loads outlasted `topicLoadTimeoutSeconds` ({}) {}.", seconds(timeout), counted(times, "time")),
        };
        let message = format!(
            "Loading topics on their new broker took {:.0}% of the unavailable time, in outages of up to {}.{overdue} Every move pays for a load, so look for what slows it, such as a long deduplication replay.",
            100.0 * share,
            seconds(longest),
        );
        let finding = Finding::new("topic-loads-are-slow", case.cause(Cause::TopicLoad), message)
            .titled("Topics take long to load");
        let patient = Fix::new("Let loads finish before they time out")
            .set("pulsar.conf.topicLoadTimeoutSeconds", (longest.as_secs_f64() / 60.0).ceil().min(1e6) * 120.0);
        let once = case.replace_pool().map(|fix| Fix { title: "Move each bundle only once, to a new pool".into(), ..fix });
        offering(finding, [once, (topics.timeouts > 0).then_some(patient)])
    })
}

/// Those that fail under overload are that finding's: waiting longer would not save them.
fn failed_sends(case: &Case<'_>) -> Option<Finding> {
    let under_overload = case.scores.harms.of(Harm::FailedSends, Cause::Overload);
    let failed = case.metric(Metric::FailedSends) - under_overload;
    if failed < 1.0 {
        return None;
    }
    let (longest, client) = (case.longest_outage(), &case.world().client);
    let weight = case.metric(Metric::UnavailableSeconds) * failed
        / case.metric(Metric::DelayedMessages).max(failed)
        / 4.0;
    let waiting = |fix: Fix| {
        fix.set(
            "pulsar.client.sendTimeoutMs",
            (longest.as_secs_f64() * 1.5).ceil().clamp(30.0, 2e6) * 1000.0,
        )
    };
    let blocking = |fix: Fix| fix.set("pulsar.client.blockIfQueueFull", true);
    Some(match client.send_timeout.filter(|&timeout| timeout < longest) {
        Some(timeout) => {
            let message = format!(
                "{failed:.0} sends failed in outages of up to {}, which outlasted the send timeout of {}.",
                seconds(longest),
                seconds(timeout),
            );
            let finding = Finding::new("sends-time-out", weight, message)
                .titled("Sends time out in an outage");
            let both = blocking(waiting(Fix::new(
                "Let sends wait longer, and block when the queue is full",
            )));
            offering(
                finding,
                [
                    Some(waiting(Fix::new("Let sends wait longer"))),
                    (!client.blocks_when_full).then_some(both),
                ],
            )
        }
        // A queue that overload has filled fails every send of the shortest outage.
        None if client.blocks_when_full || under_overload > 0.0 => return None,
        None => {
            let message = format!(
                "{failed:.0} sends failed, because producers' queues filled during outages of up to {}.",
                seconds(longest)
            );
            Finding::new("producer-queues-fill", weight, message)
                .titled("Producers' queues fill in an outage")
                .offer(blocking(Fix::new("Let producers block when their queue is full")))
        }
    })
}

fn live_sessions_lost(case: &Case<'_>) -> Option<Finding> {
    let (session, weight) = (&case.running().conf.session, case.trigger(Trigger::SessionLoss));
    if case.evidence.halts > 0 {
        let message = format!(
            "{} halted with no drain on losing the metadata session.",
            counted(case.evidence.halts, "broker")
        );
        let fix = Fix::new("Let brokers reconnect and serve on")
            .set("pulsar.conf.zookeeperSessionExpiredPolicy", "reconnect");
        return Some(
            Finding::new("brokers-halt-on-session-loss", weight, message)
                .titled("Brokers halt when they lose their session")
                .offer(fix),
        );
    }
    let store = case.world().store;
    let timeout = store.negotiate(session.timeout);
    let longer = store.negotiate((timeout * 3).clamp(Span::from_secs(30), Span::from_secs(300)));
    let moves = case.scores.moves(Trigger::SessionLoss);
    (case.evidence.live_expiries > 0 && moves > 0.0).then(|| {
        let message = format!(
            "The session timeout of {} ran out {} on a broker that was alive, and {} moved.",
            seconds(timeout),
            counted(case.evidence.live_expiries, "time"),
            counted(moves as u64, "bundle"),
        );
        let finding = Finding::new("live-broker-expired", weight, message)
            .titled("A live broker loses its session");
        let fix = Fix::new("Lengthen the session timeout, though a crash then costs more")
            .set(format!("pulsar.conf.{}", session.timeout_key), longer.as_micros() / 1000);
        offering(finding, [(longer > timeout).then_some(fix)])
    })
}

fn rival_managers(case: &Case<'_>) -> Option<Finding> {
    let fencings = case.evidence.fencings;
    (fencings > 0 && !case.running().conf.balancing.redirects_to_newest).then(|| {
        let message = format!(
            "The two load managers each gave the same bundles an owner, and the owners fenced each other {}.",
            counted(fencings, "time"),
        );
        Finding::new("load-managers-compete", case.trigger(Trigger::Migration), message)
            .titled("Two load managers own the same bundles")
            .offer(Fix::new("Enable the migration before changing the load manager").set("pulsar.conf.loadManagerMigrationEnabled", true))
    })
}

fn canary_of_another_manager(case: &Case<'_>) -> Option<Finding> {
    let (facts, pods) = (case.facts, case.scene.pods);
    let pool = facts.dynamic.stored_isolation()?.pool;
    let (canary, old) = (
        case.scene.plan.spec(pods.live().find(|(_, pod)| pod.set == pool)?.1.spec),
        case.running(),
    );
    let is_harmed = case.ending.completed.is_none() || case.cause(Cause::BrokerRestart) > 0.0;
    let is_mixed = [Manager::Modular, Manager::Extensible]
        .iter()
        .all(|&kind| !facts.registry.listed(kind).is_empty());
    (canary.conf.manager != old.conf.manager && is_mixed && is_harmed).then(|| {
        let outcome = match facts.registry.newest_manager() == canary.conf.manager {
            true => "That is the canary, which is reserved, so other namespaces' bundles have nowhere to go.",
            false => "An old broker started after the canary, so the canary's bundles keep returning to the old brokers.",
        };
        let message = format!(
            "The canary runs another load manager, and lookups go to the kind of the broker that started last. {outcome}"
        );
        let finding = Finding::new("canary-changes-load-manager", case.scene.now.as_secs_f64(), message)
            .titled("A canary cannot try out another load manager");
        let is_only_phase = case.scene.plan.phases().iter().all(|phase| phase.path == "rollout")
            && case.scene.plan.phases()[0].procedure.kind() == Some(StrategyKind::Canary);
        let fix = Fix::new("Change the load manager by a rolling update").set("rollout.strategy", "rolling-update");
        offering(finding, [is_only_phase.then_some(fix)])
    })
}
