//! What the operator of a Pulsar cluster can change, on its own release.

use rollcast_engine::Span;
use rollcast_kube::{Kind, Slot, SpecId};
use rollcast_ledger::TierId;
use rollcast_rollout::{
    ByTier, Dial, Fix, Knob, Overview, Plan, Procedure, SettingPaths, Simulation, Workload,
};

use crate::operations::ReplacePool;
use crate::settings::{Conf, Manager, Placement, Release, Spec, World};
use crate::stack::settings::{BOOKIES, PROXIES, ZOOKEEPER};

pub(crate) const PATHS: SettingPaths = SettingPaths {
    replicas: "pulsar.brokers",
    native: &["pulsar.conf."],
    read_at_start: &["pulsar.conf.", "pulsar.app.", "pulsar.load_manager"],
    operators_own: &["pulsar.conf.", "pulsar.app.on_sigterm", "rollout.replace_pool."],
    measured_by: &[
        (".bundle_unload", "Import a broker's log, which gives the time of each unload."),
        (".topic_load", "Read `pulsar_topic_load_times` in a broker's metrics."),
        (".cold_topic_load", "Read `pulsar_topic_load_times` of a broker that has just started."),
        (
            ".warm_up",
            "See how long `pulsar_topic_load_times` stays high once a new broker gets topics.",
        ),
        (".capacity.msg_rate", "Import the brokers' load reports to measure it."),
        (
            ".close_connections",
            "Time a stopping broker from its last unload to its exit, in its log.",
        ),
    ],
};

/// The order of Pulsar's upgrade guide.
const UPGRADE_ORDER: [&str; 4] = ["zookeeper", "bookies", "brokers", "proxies"];

pub(crate) fn knobs(plan: &Plan<impl Workload<Spec = Spec, World = World>>) -> Vec<Knob> {
    let (conf, template) =
        (&plan.running().conf, &plan.catalogs()[TierId::MAIN].templates[SpecId(0)]);
    let rolled: Vec<&str> =
        plan.tiers().iter().filter(|tier| tier.is_rolled).map(|tier| tier.kind.name).collect();
    let is_one_phase = plan.phases().len() == 1 && plan.replaces_pods();
    let mut knobs = Vec::new();
    if plan.replaces_pods() && rolled.contains(&"brokers") {
        knobs.push(strategy(plan.strategy_path(TierId::MAIN), conf, template.kind));
        knobs.extend(procedure_options(conf));
    }
    if is_one_phase
        && rolled == ["brokers"]
        && plan.running().has_one_size()
        && plan.phases()[0].main().replicas == plan.running().brokers
    {
        knobs.push(spare_brokers(plan.running().brokers));
    }
    if is_one_phase && rolled.len() > 1 {
        let phases = UPGRADE_ORDER
            .iter()
            .filter(|tier| rolled.contains(tier))
            .map(|tier| format!("{{tiers: [{tier}]}}"));
        let phases = format!("[{}]", phases.collect::<Vec<_>>().join(", "));
        knobs.push(Knob::new(
            "phases",
            [Some(Fix::new("Upgrade one tier after another").set("rollout.phases", phases))],
        ));
    }
    let paced = [0, 2, 10].map(|rate| {
        let title = match rate {
            0 => "Drain each broker in a preStop hook".to_owned(),
            _ => format!("Drain each broker in a preStop hook, {rate} bundles a second"),
        };
        let fix = Fix::new(title)
            .set("kubernetes.preStop", format!("{{shutdown_api: {{unloads_per_second: {rate}}}}}"));
        let is_short = template.grace < Span::from_secs(300);
        Some(if is_short { fix.set("kubernetes.terminationGracePeriodSeconds", 300) } else { fix })
    });
    let publish = Fix::new("Publish the addresses of pods that are not Ready")
        .set("kubernetes.publishNotReadyAddresses", true);
    knobs.extend([
        Knob::grace("kubernetes", template),
        Knob::new("hook", paced),
        Knob::pace("kubernetes", template),
        Knob::surge(template, plan.running().brokers),
        Knob::new("addresses", [(!template.publish_not_ready).then_some(publish)]),
        session(conf),
    ]);
    knobs.extend(balancing(conf));
    knobs.extend(redundancy(plan.replicas(), conf));
    knobs.extend(plan.knobs_of_other_tiers());
    knobs
}

fn strategy(path: String, conf: &Conf, kind: Kind) -> Knob {
    let (is_stateful, can_direct) = (kind == Kind::StatefulSet, conf.release >= Release::V3);
    let choice = |title: &str, name| Fix::new(title).set(&path, name);
    let filling =
        choice("Delete the pods one by one, and fill each new broker yourself", "on-delete");
    let choices = [
        can_direct.then(|| {
            choice("Start each new broker first, and hand it an old one's bundles", "replace-pool")
        }),
        is_stateful.then(|| choice("Pause shedding, and delete the pods one by one", "on-delete")),
        (is_stateful && can_direct)
            .then(|| filling.set("rollout.on_delete.destinations", "explicit")),
        Some(choice("Leave the rollout to Kubernetes", "rolling-update")),
    ];
    Knob::new("strategy", choices)
}

fn procedure_options(conf: &Conf) -> Vec<Knob> {
    let option = |key: &str, choices: &[(&str, &str)]| {
        let choices = choices
            .iter()
            .map(|(title, value)| Some(Fix::new(*title).set(format!("rollout.{key}"), value)));
        let is_on_delete = key.starts_with("on_delete");
        Knob::new(key, choices).under(match is_on_delete {
            true => |procedure| matches!(procedure, Procedure::OnDelete(_)),
            false => |procedure| procedure.options::<ReplacePool>().is_some(),
        })
    };
    let mut knobs = Vec::new();
    for procedure in ["on_delete", "replace_pool"] {
        let key = |name| format!("{procedure}.{name}");
        knobs.extend([
            option(
                &key("order"),
                &[
                    ("Replace the leader last", "leader-last"),
                    ("Replace the leader first", "leader-first"),
                ],
            ),
            option(&key("gates"), &[("Check every gate between pods", "{}")]),
            option(
                &key("pause_balancing"),
                &[("Pause shedding meanwhile", "true"), ("Leave shedding on", "false")],
            ),
        ]);
        if conf.release >= Release::V3 {
            knobs.push(option(&key("unloads_per_second"), &[("Move one bundle a second", "1")]));
        }
    }
    knobs.push(option("on_delete.wait", &[("Wait a minute between pods", "1m")]));
    knobs.push(option("on_delete.batch", &[("Delete one pod at a time", "1")]));
    knobs
}

fn spare_brokers(brokers: u32) -> Knob {
    let mut counts = vec![1, 2, brokers.div_ceil(2)];
    counts.sort_unstable();
    counts.dedup();
    let choices = counts.into_iter().map(|spare| {
        let title = format!(
            "Add {} for the rollout alone",
            rollcast_rollout::findings::counted(spare, "broker")
        );
        let phases = format!(
            "[{{to: {{pulsar.brokers: {}}}}}, {{}}, {{to: {{pulsar.brokers: {brokers}}}}}]",
            brokers + spare
        );
        Some(Fix::new(title).set("rollout.phases", phases))
    });
    Knob::new("phases", choices)
}

/// No pace or order helps a tier that cannot do without any of its pods.
fn redundancy(replicas: &ByTier<u32>, conf: &Conf) -> Vec<Knob> {
    let ensemble = u32::from(conf.ledgers.quorums.ensemble);
    let least = [
        (BOOKIES, "bookies", "bookies", ensemble + 1),
        (PROXIES, "proxies", "proxies", 2),
        (ZOOKEEPER, "zookeeper", "ZooKeeper members", 3),
    ];
    let knob = |(tier, key, pods, least): (TierId, &str, &str, u32)| {
        let path = format!("tiers.{key}.replicas");
        let fix = Fix::new(format!("Run {least} {pods}, so that one can be away"))
            .set(&path, least)
            .needs("scaling up by itself, before the rollout starts");
        Knob::new(path, [replicas.get(tier).is_some_and(|now| *now < least).then_some(fix)])
    };
    least.map(knob).into()
}

fn session(conf: &Conf) -> Knob {
    let choices = [10, 20].map(|seconds| {
        let fix = Fix::new(format!("Give up a silent broker after {seconds} s"));
        (Span::from_secs(seconds) < conf.session.timeout)
            .then(|| fix.set(session_path(conf), seconds * 1000))
    });
    Knob::new("session", choices)
}

fn session_path(conf: &Conf) -> String {
    format!("pulsar.conf.{}", conf.session.timeout_key)
}

fn balancing(conf: &Conf) -> Vec<Knob> {
    let setting = |title: &str, key: &str, value: &str| {
        conf.release
            .has_setting(key)
            .then(|| Fix::new(title).set(format!("pulsar.conf.{key}"), value))
    };
    let (balancing, is_modular) = (&conf.balancing, conf.manager != Manager::Extensible);
    let averaging =
        setting("Shed and place with AvgShedder", "loadBalancerLoadSheddingStrategy", "AvgShedder")
            .map(|fix| fix.set("pulsar.conf.loadBalancerLoadPlacementStrategy", "AvgShedder"))
            .filter(|_| {
                is_modular && conf.release >= Release::V4 && balancing.placement != Placement::Avg
            });
    let by_load = setting(
        "Place bundles by load, not by count",
        "loadBalancerDistributeBundlesEvenlyEnabled",
        "false",
    );
    let sooner = setting(
        "Let the shedder move a bundle again sooner",
        "loadBalancerSheddingGracePeriodMinutes",
        "5",
    );
    let newest = setting("Place bundles on upgraded brokers first", "preferLaterVersions", "true");
    vec![
        Knob::new("shedder", [averaging]),
        Knob::new("placement", [by_load.filter(|_| is_modular && balancing.distributes_evenly)]),
        Knob::new("shedding grace", [sooner.filter(|_| balancing.grace > Span::from_secs(300))]),
        Knob::new(
            "versions",
            [newest
                .filter(|_| !balancing.prefers_later_versions)
                .map(|fix| fix.needs("a rollout that changes Pulsar's version"))],
        ),
    ]
}

pub(crate) fn dials(plan: &Plan<impl Workload<Spec = Spec>>) -> Vec<Dial> {
    let conf = &plan.running().conf;
    let current = conf.session.timeout.as_secs_f64() * 1e3;
    let brokers = vec![
        Dial::grace("kubernetes", &plan.catalogs()[TierId::MAIN].templates[SpecId(0)]),
        Dial { path: session_path(conf), values: "5000..40000:5000".into(), current },
    ];
    let mut dials = [brokers, plan.dials_of_other_tiers()];
    if !plan.tiers()[0].is_rolled {
        dials.reverse();
    }
    dials.concat()
}

pub(crate) fn overview(plan: &Plan<impl Workload<Spec = Spec, World = World>>) -> Overview {
    let (spec, flows) = (plan.running(), || plan.world().flows());
    let capacity: f64 = (0..spec.brokers).map(|slot| spec.capacity(Slot(slot)).msg_rate).sum();
    let manager = if spec.conf.manager == Manager::Extensible { "extensible" } else { "modular" };
    Overview {
        unit: "bundle",
        group: "namespace",
        software: format!("Pulsar {}, {manager} load manager", spec.conf.release),
        units: flows().count(),
        msg_rate: flows().map(|flow| flow.rate_in).sum(),
        load: Some(flows().map(|flow| flow.rate()).sum::<f64>() / capacity),
    }
}
