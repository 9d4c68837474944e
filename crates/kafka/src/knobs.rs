//! What the operator of a consumer group, or of its brokers, can change.

use rollcast_engine::Span;
use rollcast_kube::{Kind, SpecId, Template};
use rollcast_ledger::TierId;
use rollcast_rollout::{
    Dial, Fix, HasSetup, Knob, Overview, Phase, Plan, Procedure, SettingPaths, Workload,
};

use crate::cluster::config::KafkaTiers;
use crate::cluster::{self, BROKERS};
use crate::config::KafkaConfig;
use crate::findings::{Deployed, fixes};
use crate::profile::Spec;
use crate::settings::{Protocol, millis};

pub(crate) const PATHS: SettingPaths = SettingPaths {
    replicas: "kafka.replicas",
    native: &["kafka.consumer.", "kafka.broker."],
    read_at_start: &["kafka.consumer.", "kafka.app."],
    operators_own: &[
        "kafka.consumer.",
        "kafka.app.on_sigterm",
        "kafka.app.ready_when",
        "kafka.app.unhealthy_when",
        "kafka.app.commit",
        "kafka.app.shutdown_phase_timeout",
    ],
    measured_by: &[
        (".assign", "Time the application's onPartitionsAssigned callback."),
        (".revoke", "Time the application's onPartitionsRevoked callback."),
        (".record", "Divide the time that the listener takes for a batch by its records."),
        (".batch", "Time the listener on a batch of one record."),
    ],
};

impl<W: Workload<Spec = Spec>> Deployed for Plan<W> {
    fn first_spec(&self) -> &Spec {
        self.spec(SpecId(0))
    }

    fn first_template(&self) -> &Template {
        &self.catalogs()[TierId::MAIN].templates[SpecId(0)]
    }

    fn all_phases(&self) -> &[Phase] {
        self.phases()
    }
}

/// The brokers' pod template and how they are first rolled, unless they are ideal.
fn brokers(plan: &Plan<impl Workload>) -> Option<(&Template, Option<&Procedure>)> {
    let template = &plan.catalogs().get(BROKERS)?.templates[SpecId(0)];
    let roll = plan.phases().iter().flat_map(Phase::rolled).find(|&(tier, _)| tier == BROKERS);
    Some((template, roll.map(|(_, roll)| &roll.procedure)))
}

pub(crate) fn knobs(
    plan: &Plan<impl Workload<Config = KafkaConfig, Spec = Spec, Tiers = KafkaTiers>>,
) -> Vec<Knob> {
    let mut knobs = plan.knobs_of_other_tiers();
    if let Some((template, roll)) = brokers(plan) {
        let settings = &plan.setup().tier_spec(BROKERS, SpecId(0)).settings;
        knobs.extend(cluster::knobs::knobs(settings, template, roll));
    }
    let (spec, template) = (plan.first_spec(), plan.first_template());
    if spec.replicas == 0 {
        return knobs;
    }
    let (profile, consumer) = (&spec.profile, &spec.profile.consumer);
    let is_classic = consumer.protocol == Protocol::Classic;
    let strategy = |title: &str, name| {
        plan.replaces_pods().then(|| Fix::new(title).set(plan.strategy_path(TierId::MAIN), name))
    };
    let joined = Fix::new("Count a pod as Ready once its consumers have joined")
        .set("kafka.app.ready_when", "joined");
    let probe = |title: &str, delay: u64| {
        Fix::new(title).set(
            "kubernetes.readinessProbe",
            format!("{{initialDelaySeconds: {delay}, periodSeconds: 5}}"),
        )
    };
    let slow_start = millis(profile.timing.startup.high()).div_ceil(5000) * 5;
    let lacks_probe = template.readiness.is_none();
    let probes = [
        Some(joined),
        lacks_probe.then(|| probe("Add a readiness probe that waits out the start", slow_start)),
        lacks_probe.then(|| {
            probe("Add a readiness probe that passes once the consumers have joined", 0)
                .set("kafka.app.ready_when", "joined")
        }),
    ];
    // A plan does not stake itself on a release that the scenario does not state.
    let protocol = fixes::consumer_protocol(plan).filter(|_| spec.broker.release.is_some());
    let records = [100, 50, 20].map(|records| {
        let fix = Fix::new(format!("Poll for {records} records at a time"))
            .set("kafka.consumer.max.poll.records", records);
        (records < consumer.max_poll_records && !profile.is_librdkafka()).then_some(fix)
    });
    let heartbeat =
        Fix::new("Send a heartbeat every second").set("kafka.consumer.heartbeat.interval.ms", 1000);
    let sessions = [10, 20, 60, 120].map(Span::from_secs).map(|timeout| {
        let fix = fixes::session(
            Fix::new(format!("Give up a silent member after {timeout}")),
            plan,
            profile,
            timeout,
        );
        (is_classic
            && timeout != consumer.session_timeout
            && consumer.heartbeat_interval * 3 <= timeout)
            .then_some(fix)
    });
    let membership = match consumer.instance_id {
        None => fixes::static_membership(plan),
        Some(_) => Some(fixes::dynamic_membership()),
    };
    let one_by_one = Fix::new("Replace one pod at a time").set("kubernetes.maxUnavailable", 1);
    let is_hasty = template.kind == Kind::StatefulSet
        && template.max_unavailable.is_some_and(|most| most.rounded_down(spec.replicas) > 1);
    knobs.extend([
        Knob::new(
            "strategy",
            [
                strategy("Leave the rollout to Kubernetes", "rolling-update"),
                strategy("Stop all pods before starting new ones", "recreate"),
            ],
        ),
        Knob::new("readiness", probes),
        Knob::surge(template, spec.replicas),
        Knob::new("unavailable", [is_hasty.then_some(one_by_one)]),
        Knob::pace("kubernetes", template),
        Knob::grace("kubernetes", template),
        Knob::new("assignment", [fixes::cooperative(plan), protocol]),
        Knob::new("membership", [membership]),
        Knob::new("session", sessions),
        Knob::new(
            "heartbeat",
            [(is_classic && consumer.heartbeat_interval > Span::from_secs(1)).then_some(heartbeat)],
        ),
        Knob::new("batches", records),
    ]);
    knobs
}

pub(crate) fn dials(plan: &Plan<impl Workload<Spec = Spec>>) -> Vec<Dial> {
    let (spec, grace) = (plan.first_spec(), Dial::grace("kubernetes", plan.first_template()));
    let pace = plan.dials_of_other_tiers();
    let (path, values, current) = match spec.profile.consumer.protocol {
        _ if spec.replicas == 0 => return pace,
        Protocol::Classic => (
            "kafka.consumer.session.timeout.ms",
            "6000..20000:2000,25000..120000:5000,135000..300000:15000,450000,600000".to_owned(),
            spec.profile.consumer.session_timeout,
        ),
        // The brokers set the session of each group, within their bounds.
        Protocol::Consumer => {
            let [low, high] =
                [spec.broker.consumer_sessions.start(), spec.broker.consumer_sessions.end()]
                    .map(|end| millis(*end));
            let step = (high - low).div_ceil(200_000).max(1) * 5000;
            (
                "kafka.broker.consumer.session.timeout.ms",
                format!("{low}..{high}:{step}"),
                spec.broker.session_timeout,
            )
        }
    };
    let session = Dial { path: path.into(), values, current: millis(current) as f64 };
    pace.into_iter().chain([session, grace]).collect()
}

pub(crate) fn overview(plan: &Plan<impl Workload<Spec = Spec>>) -> Overview {
    let Spec { replicas, shapes, profile, broker, .. } = plan.first_spec();
    let read = shapes.iter().filter(|shape| shape.subscribed);
    let partitions: u32 = read.clone().map(|shape| shape.partitions).sum();
    let busy = f64::from((replicas * profile.concurrency).min(partitions));
    let release =
        broker.release.map(|release| format!(" {}.{}", release.0, release.1)).unwrap_or_default();
    let client = if profile.is_librdkafka() { "librdkafka" } else { "Java" };
    let protocol = match profile.consumer.protocol {
        Protocol::Consumer => "the consumer protocol",
        Protocol::Classic if profile.consumer.is_cooperative() => "cooperative assignment",
        Protocol::Classic => "eager assignment",
    };
    let consumers =
        if *replicas > 0 { format!(", {client} consumers with {protocol}") } else { String::new() };
    Overview {
        unit: "partition",
        group: "topic",
        software: format!("Kafka{release}{consumers}"),
        units: shapes.iter().map(|shape| shape.partitions as usize).sum(),
        msg_rate: shapes.iter().map(|shape| shape.rate).sum(),
        load: (busy > 0.0)
            .then(|| read.map(|shape| shape.rate).sum::<f64>() / busy / profile.pace.capacity()),
    }
}
