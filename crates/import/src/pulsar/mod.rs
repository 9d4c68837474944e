//! Pulsar's brokers: their pods, their settings, their traffic and their timings.

mod chart;
mod cluster;
mod conf;
mod helm;
mod manifests;
mod metrics;
mod namespaces;
mod reports;
mod sheet;
mod timings;
mod traffic;

use rollcast_document::{Diagnostic, Node, Origin};

pub(crate) use self::conf::{is_broker_key, is_broker_variable};
pub(crate) use self::helm::holds_chart_values;
pub(crate) use self::manifests::has_brokers;
pub(crate) use self::reports::consumed_reports;
use self::traffic::Traffic;
use crate::content::{Content, Part};
use crate::kubernetes::{Environment, Objects};
use crate::{Catalogue, Import, Options};

const RELEASE: &str = "pulsar.release";
const BROKERS: &str = "pulsar.brokers";
const LOAD_MANAGER: &str = "pulsar.load_manager";
const METADATA_STORE: &str = "pulsar.metadata_store";
const PROXY: &str = "pulsar.proxy";
const START_GUARD: &str = "pulsar.start_guard";

/// What the description of the brokers' pods leaves for the other files to complete.
#[derive(Default)]
struct Pods {
    environment: Environment,
    /// The chart's own release, which counts only if nothing names one.
    default_release: Option<Node>,
    /// A `broker.conf` in their volumes.
    mounted: Vec<Part>,
}

pub(crate) fn read(
    parts: &[Part],
    objects: &Objects,
    options: &Options,
    catalogue: &Catalogue,
    import: &mut Import,
) -> Result<(), Diagnostic> {
    let mut pods = read_pods(parts, objects, options, import)?;
    pods.environment.add_files(parts);

    let mut traffic = Traffic::read(parts, options)?;
    write_reported(RELEASE, traffic.release.as_ref(), import);
    if let Some(release) = pods.default_release.filter(|_| !import.has(RELEASE)) {
        import.set(RELEASE, release);
    }
    if import.make_up(RELEASE, "4.0") {
        import.lacks_at("pulsar.release", "Pulsar's release", "pulsar-admin brokers version");
    }
    conf::write(parts.iter().chain(&pods.mounted), &pods.environment, catalogue, import);
    write_reported(LOAD_MANAGER, traffic.load_manager.as_ref(), import);
    write_defaults(import);
    cluster::write(&traffic, import);
    if import.make_up(BROKERS, 3) {
        import.lacks_at("pulsar.brokers", "the number of brokers", "pulsar-admin brokers list");
    }
    namespaces::write(&mut traffic, import)?;
    cluster::write_sizes(&traffic, import);
    timings::write(parts, &traffic, import);
    if !parts.iter().any(|part| matches!(part.content, Content::LiveConf(_))) {
        import.lacks(
            "dynamic configuration, which lies over every file",
            "pulsar-admin brokers get-all-dynamic-config",
        );
    }
    Ok(())
}

/// Manifests show what a chart rendered, so its values count only without them.
fn read_pods(
    parts: &[Part],
    objects: &Objects,
    options: &Options,
    import: &mut Import,
) -> Result<Pods, Diagnostic> {
    if let Some(pods) = manifests::read(objects, options, import)? {
        for part in parts.iter().filter(|part| matches!(part.content, Content::Values(_))) {
            import.warn(&part.origin, "not read, since a manifest shows what the chart rendered");
        }
        return Ok(pods);
    }
    if let Some(pods) = helm::read(parts, options, import)? {
        return Ok(pods);
    }
    import.lacks_at(
        "kubernetes",
        "the pods' grace period, probes and update strategy",
        "helm get values RELEASE --all, or kubectl get sts,deploy,svc,cm -o yaml",
    );
    let mut pods = Pods { mounted: conf::mounted(objects, None)?, ..Pods::default() };
    pods.environment.add_map("", manifests::lone_settings(objects));
    Ok(pods)
}

/// Names the load manager and the shedder even where no file does, since so much depends on them.
fn write_defaults(import: &mut Import) {
    if !import.has(LOAD_MANAGER) {
        import.put(LOAD_MANAGER, "modular", &Origin::label("Pulsar's default"));
    }
    if !import.has("pulsar.conf.loadBalancerLoadSheddingStrategy") {
        let shedder = match import.text(RELEASE).and_then(chart::major_minor) {
            _ if import.text(LOAD_MANAGER) == Some("extensible") => "TransferShedder",
            Some((5.., _)) => "AvgShedder",
            _ => "ThresholdShedder",
        };
        import.notes.push(format!("No file names a shedder, so it is the release's: {shedder}."));
    }
}

/// Takes what a broker reports of itself, unless the configuration has said it.
fn write_reported(path: &str, reported: Option<&Node>, import: &mut Import) {
    let Some(reported) = reported else { return };
    match import.get(path).cloned() {
        None => _ = import.set(path, reported.clone()),
        Some(set) if set.text() == reported.text() => {}
        Some(set) => {
            let warning = format!(
                "a broker reports {reported} for {path}; the scenario follows {}",
                set.origin
            );
            import.warn(&reported.origin, warning);
        }
    }
}

/// The release that an image's tag or a broker's version starts with: `2.10_1.5` is 2.10.
fn release_of(version: &str, origin: &Origin) -> Option<Node> {
    let (major, minor) = chart::major_minor(version)?;
    (2..=9).contains(&major).then(|| Node::string(&format!("{major}.{minor}"), origin))
}

fn write_release(tag: Option<&str>, origin: &Origin, import: &mut Import) {
    match tag.and_then(|tag| release_of(tag, origin)) {
        Some(release) => import.set(RELEASE, release).because("the image's tag"),
        None => import.warn(origin, "the image's tag names no release of Pulsar"),
    }
}

/// `count` may also be the switch that turns them off.
fn write_proxies(count: &Node, import: &mut Import) {
    match count.number().filter(|proxies| *proxies > 0.0) {
        Some(proxies) => import
            .put(PROXY, true, &count.origin)
            .because(format!("{proxies} proxies; false if clients bypass them")),
        None => _ = import.put(PROXY, false, &count.origin),
    }
}

fn load_manager_of(class: &str) -> Option<&'static str> {
    let class = class.to_lowercase();
    ["extensible", "modular"].into_iter().find(|manager| class.contains(manager))
}
