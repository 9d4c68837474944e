//! Stops that went wrong.

use rollcast_engine::Span;
use rollcast_kube::Slot;
use rollcast_ledger::{Cause, Metric, Trigger};
use rollcast_rollout::config::OnSigterm;
use rollcast_rollout::findings::{self, counted};
use rollcast_rollout::{Finding, Fix};

use super::case::{Case, Finder, offering, seconds};
use crate::cluster::CutShort;
use crate::settings::{Manager, Release};

pub(super) const ALL: &[Finder] = &[
    sigterm_unheard,
    exit_without_drain,
    grace_too_short,
    wrong_broker,
    overlapping_restarts,
    harmful_cap,
    queued_loads,
];

fn sigterm_unheard(case: &Case<'_>) -> Option<Finding> {
    let deaf: Vec<_> =
        case.evidence.kills.iter().filter(|kill| kill.stop.is_none() && kill.bundles > 0).collect();
    let is_swallowed = case.scene.spec(deaf.first()?.process).on_sigterm == OnSigterm::Ignored;
    let message = format!(
        "{} never heard SIGTERM, and served until SIGKILL. {} then waited for a session to expire.",
        counted(deaf.len(), "broker"),
        counted(deaf.iter().map(|kill| kill.bundles).sum::<usize>(), "bundle"),
    );
    let finding = Finding::new("sigterm-swallowed", case.trigger(Trigger::ForcedKill), message)
        .titled("Brokers never hear that they should stop");
    let fix = Fix::new("Start the broker with `exec`, so that it is process 1")
        .set("pulsar.app.on_sigterm", "graceful");
    Some(offering(finding, [is_swallowed.then_some(fix)]))
}

fn exit_without_drain(case: &Case<'_>) -> Option<Finding> {
    let lost = case.trigger(Trigger::Shutdown);
    let has_no_hook = case.templates()[0].pre_stop.shutdown_api.is_none();
    (case.running().on_sigterm == OnSigterm::Exit && has_no_hook && lost > 0.0).then(|| {
        let message = format!(
            "Brokers exited on SIGTERM with no drain, and left their sessions open. Their bundles were out for {lost:.0} s in all."
        );
        Finding::new("exit-without-drain", lost, message)
            .titled("Brokers exit without giving up their bundles")
            .offer(Fix::new("Let the broker run its own shutdown on SIGTERM").set("pulsar.app.on_sigterm", "graceful"))
    })
}

fn grace_too_short(case: &Case<'_>) -> Option<Finding> {
    let cut = || case.evidence.kills.iter().filter_map(|kill| Some((kill, kill.stop?)));
    let (worst, _) = cut().max_by_key(|(kill, _)| kill.bundles)?;
    let (template, spec) =
        (case.scene.pods.template(worst.process), case.scene.spec(worst.process));
    // The pace so far says too little where the first unload outlasted the grace period.
    let least_pace = spec.timing.typical_unload();
    let whole = |stop: CutShort| {
        (stop.spent / stop.done.max(1) as u64).max(least_pace) * (stop.done + stop.left) as u64
    };
    let drain = cut().map(|(_, stop)| whole(stop).max(stop.spent)).max()?;
    let closing = spec.timing.shutdown.high().min(spec.conf.serving.shutdown_timeout);
    let harm = match cut().map(|(kill, _)| kill.bundles).sum::<usize>() {
        0 => "They had released their bundles, but left their sessions open.".to_owned(),
        stranded => format!(
            "{} then waited for a session to expire. A whole drain takes about {}.",
            counted(stranded, "bundle"),
            seconds(drain)
        ),
    };
    let consequence = match case.templates().iter().any(|other| other.grace > template.grace) {
        true => {
            format!("{harm} The new revision's longer one does not reach the pods that run now.")
        }
        false => harm,
    };
    // Later brokers have inherited bundles, and drain longer than those that were cut short.
    let (needed, weight) = (drain * 2 + closing, case.trigger(Trigger::ForcedKill));
    let finding = findings::grace_too_short(template, cut().count(), needed, &consequence, weight);
    // It empties each broker before the stop, so it protects the pods that run now too.
    Some(offering(finding, [case.replace_pool().filter(|_| worst.bundles > 0)]))
}

fn wrong_broker(case: &Case<'_>) -> Option<Finding> {
    let stops = Some(case.evidence.wrong_stops).filter(|&stops| stops > 0)?;
    let message = format!(
        "The shutdown API went through the shared Service, and stopped another broker {}.",
        counted(stops, "time"),
    );
    let finding =
        Finding::new("wrong-broker-stopped", case.trigger(Trigger::Shutdown) / 2.0, message)
            .titled("The shutdown call reaches the wrong broker");
    let fix = Fix::new("Send the call to the pod's own address")
        .set("kubernetes.preStop.shutdown_api.via", "pod");
    Some(offering(finding, [case.templates()[0].pre_stop.shutdown_api.map(|_| fix)]))
}

fn overlapping_restarts(case: &Case<'_>) -> Option<Finding> {
    let overlaps = case.facts.brokers.overlaps;
    let has_no_probe = case.templates().iter().any(|template| template.readiness.is_none());
    (overlaps > 0 && has_no_probe && case.is_rolling_update()).then(|| {
        let weight = case.cause(Cause::BrokerRestart)
            + case.cause(Cause::ClientBackoff)
            + case.overload_weight();
        let probe = Fix::new("Add a readiness probe")
            .set("kubernetes.readinessProbe", "{initialDelaySeconds: 10, periodSeconds: 10}");
        findings::restarts_overlap(overlaps, probe, weight)
    })
}

fn harmful_cap(case: &Case<'_>) -> Option<Finding> {
    let conf = &case.running().conf;
    let rate = case.templates()[0].pre_stop.shutdown_api?.unloads_per_second;
    let added = Span::from_secs_f64(2.0 / rate);
    let hangs = conf.manager == Manager::Extensible
        && conf.release == Release::V4
        && conf.channel.multi_phase;
    let is_felt =
        rate > 0.0 && added >= Span::from_millis(500) && case.trigger(Trigger::Shutdown) > 0.0;
    (hangs && is_felt).then(|| {
        let message = format!(
            "Under the extensible load manager a rate cap paces no transfer, but it kept fenced clients waiting {} longer at each stop.",
            seconds(added),
        );
        let weight = added.as_secs_f64() * case.scores.moves(Trigger::Shutdown);
        Finding::new("rate-cap-adds-outage", weight, message)
            .titled("The cap on unloads only lengthens outages")
            .offer(Fix::new("Remove the cap").set("kubernetes.preStop.shutdown_api.unloads_per_second", 0))
    })
}

fn queued_loads(case: &Case<'_>) -> Option<Finding> {
    let (queue, spec) = (case.facts.topics.longest_queue, case.running());
    let is_from_drains =
        case.trigger(Trigger::Shutdown) > case.metric(Metric::UnavailableSeconds) / 2.0;
    if queue < Span::from_secs(2) || !is_from_drains || case.share(Cause::TopicLoad) < 0.3 {
        return None;
    }
    let message = format!(
        "Stops freed bundles faster than their topics could load, so one waited {} behind others. Topic loads were {:.0}% of the unavailable time.",
        seconds(queue),
        100.0 * case.share(Cause::TopicLoad),
    );
    let (bundles, topics) = case.bundles_and_topics();
    let size = topics / bundles;
    // A new broker is slowest over its first bundles.
    let cold = 1.0 / spec.timing.work_per_load(size, size);
    let loads = case.world().cluster_topic_loads.min(spec.capacity(Slot(0)).topic_loads).min(cold);
    let rate = (loads / size * 10.0).floor().max(1.0) / 10.0;
    let drain = 2.0 * bundles / f64::from(spec.brokers) / rate;
    let grace = ((drain / 30.0).ceil() * 30.0 + 60.0).max(case.templates()[0].grace.as_secs_f64());
    let paced = Fix::new("Pace the drain with the shutdown API in a preStop hook")
        .set("kubernetes.preStop", format!("{{shutdown_api: {{unloads_per_second: {rate}}}}}"))
        .set("kubernetes.terminationGracePeriodSeconds", grace);
    let pool = case
        .replace_pool()
        .map(|fix| fix.set("rollout.replace_pool.unloads_per_second", rate.min(5.0)));
    let finding = Finding::new("drain-floods-topic-loads", case.cause(Cause::TopicLoad), message)
        .titled("A stop sets off more topic loads than brokers can take");
    Some(offering(finding, [(spec.conf.manager == Manager::Modular).then_some(paced), pool]))
}
