//! Stops that went wrong.

use rollcast_engine::Span;
use rollcast_ledger::{Cause, Metric, Trigger};
use rollcast_rollout::Finding;

use super::{Case, Finder, count, seconds};
use crate::cluster::CutShort;
use crate::settings::{Manager, OnSigterm, Release};

pub(super) const ALL: &[Finder] = &[
    sigterm_unheard,
    grace_too_short,
    wrong_broker,
    overlapping_restarts,
    harmful_cap,
    queued_loads,
];

fn sigterm_unheard(case: &Case<'_, '_>) -> Option<Finding> {
    let deaf: Vec<_> =
        case.evidence.kills.iter().filter(|kill| kill.stop.is_none() && kill.bundles > 0).collect();
    let bundles: usize = deaf.iter().map(|kill| kill.bundles).sum();
    let message = format!(
        "{} never heard SIGTERM, and served until SIGKILL. {} then waited for a session to expire. Start the broker with `exec`, so that it is process 1.",
        count(deaf.len(), "broker"),
        count(bundles, "bundle"),
    );
    let finding = Finding::new("sigterm-swallowed", case.trigger(Trigger::ForcedKill), message);
    Some(match case.cx.spec(deaf.first()?.process).on_sigterm {
        OnSigterm::Ignored => finding.fix("pulsar.app.on_sigterm", "graceful"),
        _ => finding,
    })
}

fn grace_too_short(case: &Case<'_, '_>) -> Option<Finding> {
    let cut = || case.evidence.kills.iter().filter_map(|kill| Some((kill, kill.stop?)));
    let (worst, _) = cut().max_by_key(|(kill, _)| kill.bundles)?;
    let (template, spec) = (case.cx.pods.template(worst.process), case.cx.spec(worst.process));
    // The pace so far says too little where the first unload outlasted the grace period.
    let least_pace = spec.timing.typical_unload(case.topics_per_bundle());
    let whole = |stop: CutShort| {
        (stop.spent / stop.done.max(1) as u64).max(least_pace) * (stop.done + stop.left) as u64
    };
    let drain = cut().map(|(_, stop)| whole(stop).max(stop.spent)).max()?;
    let closing = spec.timing.shutdown.high().min(spec.conf.serving.shutdown_timeout);
    // Later brokers have inherited bundles, and drain longer than those that were cut short.
    let needed = template.pre_stop.sleep.unwrap_or_default() + drain * 2 + closing;
    let grace = (needed.max(template.grace * 2).as_secs_f64() / 30.0).ceil() * 30.0;
    let stranded: usize = cut().map(|(kill, _)| kill.bundles).sum();
    let harm = match stranded {
        0 => "They had released their bundles, but left their sessions open.".to_owned(),
        _ => format!(
            "{} then waited for a session to expire. A whole drain takes about {}.",
            count(stranded, "bundle"),
            seconds(drain)
        ),
    };
    let is_shipped = case.templates().iter().any(|other| other.grace > template.grace);
    let timing = if is_shipped {
        "The new revision's longer one does not reach the pods that run now."
    } else {
        "A longer one helps from the rollout after the one that ships it."
    };
    let message = format!(
        "The grace period of {} ran out on {} in mid-stop. {harm} {timing}",
        seconds(template.grace),
        count(cut().count(), "broker")
    );
    let finding =
        Finding::new("grace-period-too-short", case.trigger(Trigger::ForcedKill), message);
    Some(finding.fix("kubernetes.terminationGracePeriodSeconds", grace))
}

fn wrong_broker(case: &Case<'_, '_>) -> Option<Finding> {
    let stops = Some(case.evidence.wrong_stops).filter(|&stops| stops > 0)?;
    let message = format!(
        "The shutdown API went through the shared Service, and stopped another broker {}. Send it to the pod's own address.",
        count(stops, "time"),
    );
    let finding =
        Finding::new("wrong-broker-stopped", case.trigger(Trigger::Shutdown) / 2.0, message);
    Some(match case.templates()[0].pre_stop.shutdown_api {
        Some(_) => finding.fix("kubernetes.preStop.shutdown_api.via", "pod"),
        None => finding,
    })
}

fn overlapping_restarts(case: &Case<'_, '_>) -> Option<Finding> {
    let overlaps = case.facts.brokers.overlaps;
    let has_no_probe = case.templates().iter().any(|template| template.readiness.is_none());
    (overlaps > 0 && has_no_probe && case.is_rolling_update()).then(|| {
        let message = format!(
            "With no readiness probe a pod is Ready as soon as its container runs, so {} began while another broker was still starting. Add a probe.",
            count(overlaps, "stop"),
        );
        let weight = case.cause(Cause::BrokerRestart) + case.cause(Cause::ClientBackoff) + case.metric(Metric::OverloadSeconds);
        Finding::new("restarts-overlap", weight, message).fix("kubernetes.readinessProbe", "{initialDelaySeconds: 10, periodSeconds: 10}")
    })
}

fn harmful_cap(case: &Case<'_, '_>) -> Option<Finding> {
    let conf = &case.cx.plan.running().conf;
    let rate = case.templates()[0].pre_stop.shutdown_api?.unloads_per_second;
    let added = Span::from_secs_f64(2.0 / rate);
    let hangs = conf.manager == Manager::Extensible
        && conf.release == Release::V4
        && conf.channel.multi_phase;
    (hangs && rate > 0.0 && added >= Span::from_millis(500) && case.trigger(Trigger::Shutdown) > 0.0).then(|| {
        let message = format!(
            "Under the extensible load manager a rate cap paces no transfer, but it kept fenced clients waiting {} longer at each stop. Remove the cap.",
            seconds(added),
        );
        let weight = added.as_secs_f64() * case.cx.ledger.breakdown().moves(Trigger::Shutdown);
        Finding::new("rate-cap-adds-outage", weight, message).fix("kubernetes.preStop.shutdown_api.unloads_per_second", 0)
    })
}

fn queued_loads(case: &Case<'_, '_>) -> Option<Finding> {
    let (queue, spec) = (case.facts.topics.longest_queue, case.cx.plan.running());
    let is_from_drains =
        case.trigger(Trigger::Shutdown) > case.metric(Metric::UnavailableSeconds) / 2.0;
    if queue < Span::from_secs(2) || !is_from_drains || spec.conf.manager != Manager::Modular {
        return None;
    }
    let bundles = case.cx.world().bundles.rows();
    let topics = case.topics_per_bundle();
    let loads =
        case.cx.world().cluster_topic_loads.min(spec.capacity(rollcast_kube::Slot(0)).topic_loads);
    let rate = (loads / topics * 10.0).floor().max(1.0) / 10.0;
    let drain = 2.0 * bundles.len() as f64 / f64::from(spec.brokers) / rate;
    let message = format!(
        "Drains freed bundles faster than their topics could load: one waited {} in the queue. Cap the drain with the shutdown API in a preStop hook, and lengthen the grace period to match.",
        seconds(queue),
    );
    let finding = Finding::new("drain-floods-topic-loads", case.cause(Cause::TopicLoad), message);
    Some(
        finding
            .fix("kubernetes.preStop", format!("{{shutdown_api: {{unloads_per_second: {rate}}}}}"))
            .fix("kubernetes.terminationGracePeriodSeconds", (drain / 30.0).ceil() * 30.0 + 60.0),
    )
}
