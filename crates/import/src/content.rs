//! What kind of file a text is.

use std::sync::Arc;

use rollcast_document::limits::check_listed;
use rollcast_document::{Diagnostic, Duplicates, Node, Origin, Source, parse_all};

use crate::formats::properties::{self, Properties};
use crate::formats::sheet::Sheet;
use crate::formats::{admin_map, describe, logs, prometheus};
use crate::{System, kafka, pulsar};

pub(crate) const KINDS: &str = "give Pulsar's Helm values, manifests (from `helm template` for any \
    other chart), broker.conf, load reports, bundle lists, metrics, logs, Spring or consumer \
    properties, `kafka-consumer-groups --describe` output, or a CSV with a bundle or partition \
    column and a msg_rate column";

/// A file, one of its documents, or one object of a list.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) content: Content,
    /// The file as a whole.
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Manifest(Node),
    /// A Pulsar chart's Helm values.
    Values(Node),
    /// A `Chart.yaml`.
    Chart(Node),
    BrokerConf(Properties),
    /// The settings that running brokers report, dynamic ones included.
    LiveConf(Properties),
    LoadReport(Node),
    BundleList(Node),
    Metrics,
    BrokerLog,
    Spring(Vec<Properties>),
    ConsumerProperties(Properties),
    Describe,
    ApplicationLog,
    /// Environment variables, as in a `.env` file.
    Variables(System, Properties),
    Sheet(Sheet),
    /// YAML with no telling key: a small Helm override, or a Spring profile with its own keys only.
    OtherTree(Node),
    /// The same as a `.properties` file.
    OtherProperties(Vec<Properties>),
    /// A log in which nothing is timed.
    OtherLog,
    Nothing,
}

impl Content {
    pub(crate) fn system(&self) -> Option<System> {
        match self {
            Self::Values(_)
            | Self::BrokerConf(_)
            | Self::LiveConf(_)
            | Self::LoadReport(_)
            | Self::BundleList(_)
            | Self::Metrics
            | Self::BrokerLog => Some(System::Pulsar),
            Self::Spring(_)
            | Self::ConsumerProperties(_)
            | Self::Describe
            | Self::ApplicationLog => Some(System::Kafka),
            Self::Variables(system, _) => Some(*system),
            Self::Sheet(sheet) => Some(sheet.system()),
            Self::Manifest(_)
            | Self::Chart(_)
            | Self::OtherTree(_)
            | Self::OtherProperties(_)
            | Self::OtherLog
            | Self::Nothing => None,
        }
    }
}

pub(crate) fn unrecognised(origin: &Origin) -> Diagnostic {
    Diagnostic::new("nothing here describes Pulsar brokers or Kafka consumers")
        .at(origin)
        .with_hint(KINDS)
}

/// The parts of a user's file, of which no message will quote a line.
pub(crate) fn recognise(source: Source) -> Result<Vec<Part>, Diagnostic> {
    let source = Arc::new(source.confidential());
    check_bundle_count(&source)?;
    let origin = Origin::new(&source, 0, 0);
    let contents = contents(&source)?.into_iter();
    Ok(contents.map(|content| Part { content, origin: origin.clone() }).collect())
}

/// Metrics have one series of this name for each bundle, a load report a key, a list a boundary.
fn check_bundle_count(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let text = source.text();
    if !text.contains("0x") {
        return Ok(());
    }
    check_listed(source, "bundles", text.matches("pulsar_bundle_msg_rate_in{"))?;
    let is_key = |rest: &&str| {
        rest.split_once('"').is_some_and(|(_, after)| after.trim_start().starts_with(':'))
    };
    check_listed(source, "bundles", text.split("_0x").skip(1).filter(is_key))?;
    check_listed(source, "bundles", text.matches("\"0x").skip(1))
}

fn contents(source: &Arc<Source>) -> Result<Vec<Content>, Diagnostic> {
    let text = source.text();
    let content = if describe::is_describe(text) {
        Content::Describe
    } else if prometheus::is_pulsar_metrics(text) {
        Content::Metrics
    } else if logs::is_broker_log(text) {
        Content::BrokerLog
    } else if logs::is_application_log(text) {
        Content::ApplicationLog
    } else if let Some(reports) = pulsar::consumed_reports(source)? {
        return Ok(reports.into_iter().map(Content::LoadReport).collect());
    } else if let Some(sheet) = Sheet::find(source) {
        Content::Sheet(sheet)
    } else if logs::is_log(text) {
        Content::OtherLog
    } else if admin_map::has_key(text, pulsar::is_broker_key) {
        Content::LiveConf(admin_map::parse(source))
    } else if properties::is_properties(text) {
        flat_settings(properties::parse(source)?)
    } else if text.split_whitespace().eq(["USER-SUPPLIED", "VALUES:", "null"]) {
        // What `helm get values` prints for a release that has none, which is not YAML.
        Content::Values(Node::map([], &Origin::new(source, 1, 0)))
    } else {
        return documents(source);
    };
    Ok(vec![content])
}

fn flat_settings(documents: Vec<Properties>) -> Content {
    let has = |is_mark: fn(&str) -> bool| documents.iter().any(|d| d.keys().any(is_mark));
    if has(kafka::is_spring_key) {
        Content::Spring(documents)
    } else if has(pulsar::is_broker_variable) {
        Content::Variables(System::Pulsar, Properties::join(documents))
    } else if has(pulsar::is_broker_key) {
        Content::BrokerConf(Properties::join(documents))
    } else if has(kafka::is_consumer_key) {
        Content::ConsumerProperties(Properties::join(documents))
    } else if has(kafka::is_consumer_variable) {
        Content::Variables(System::Kafka, Properties::join(documents))
    } else {
        Content::OtherProperties(documents)
    }
}

fn documents(source: &Arc<Source>) -> Result<Vec<Content>, Diagnostic> {
    let unfiltered = kafka::without_build_tokens(source);
    let documents = parse_all(unfiltered.as_ref().unwrap_or(source), Duplicates::LastWins)
        .map_err(|error| match resembles_yaml(source.text()) {
            true => error,
            false => unrecognised(&Origin::new(source, 0, 0)),
        })?;
    let has_spring = |root: &Node| root.entries().iter().any(|e| kafka::is_spring_key(&e.key));
    if documents.iter().any(has_spring) {
        return Ok(vec![Content::Spring(documents.iter().map(Properties::from_tree).collect())]);
    }
    let is_json = source.text().trim_start().starts_with('{');
    let roots = documents.iter().flat_map(unlisted);
    let contents: Vec<_> = roots.map(|root| document(root, is_json)).collect::<Result<_, _>>()?;
    Ok(if contents.is_empty() { vec![Content::Nothing] } else { contents })
}

/// Whether a syntax error would tell its author more than the list of what can be read.
fn resembles_yaml(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).take(20);
    lines.any(|line| line.starts_with(['{', '[']) || line.ends_with(':') || line.contains(": "))
}

/// `kubectl` gathers objects into a `List`, and `jq -s` anything into an array.
fn unlisted(root: &Node) -> Vec<&Node> {
    match root.text_at("kind") {
        Some(kind) if kind.ends_with("List") => {
            root.items_at("items").iter().flat_map(unlisted).collect()
        }
        _ if root.is_list() => root.items().iter().flat_map(unlisted).collect(),
        _ => vec![root],
    }
}

fn document(root: &Node, is_json: bool) -> Result<Content, Diagnostic> {
    let has = |keys: &str| root.at(keys).is_some();
    let is_scenario = ["pulsar.brokers", "pulsar.namespaces", "kafka.topics", "rollout.strategy"];
    Ok(if !root.is_map() {
        return Err(unrecognised(&root.origin));
    } else if has("kind") && (has("apiVersion") || has("metadata")) {
        Content::Manifest(root.clone())
    } else if has("apiVersion") && has("name") && has("version") {
        Content::Chart(root.clone())
    } else if has("cpu.limit") && has("msgRateIn") {
        Content::LoadReport(root.clone())
    } else if let Some(boundaries) = root.at("boundaries").or(root.at("bundles.boundaries")) {
        Content::BundleList(boundaries.clone())
    } else if has("version") && is_scenario.into_iter().any(has) {
        return Err(root
            .error("this is already a scenario")
            .with_hint("give it to `rollcast run`"));
    } else if pulsar::holds_chart_values(root) {
        Content::Values(root.clone())
    } else if root.entries().iter().any(|entry| entry.node.is_map()) {
        Content::OtherTree(root.clone())
    } else {
        match flat_settings(vec![Properties::from_tree(root)]) {
            // Only the admin API gives a broker's settings as JSON.
            Content::BrokerConf(settings) if is_json => Content::LiveConf(settings),
            Content::OtherProperties(_) => Content::OtherTree(root.clone()),
            known => known,
        }
    })
}
