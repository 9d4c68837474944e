use std::mem::discriminant;
use std::sync::Arc;

use rollcast_document::{Diagnostic, Duplicates, Node, Origin, Source, parse_all};

use crate::formats::properties::{self, Properties};
use crate::formats::sheet::Sheet;
use crate::formats::{describe, logs, prometheus};
use crate::kubernetes::Objects;
use crate::{Catalogue, Import, Options, System, kafka, pulsar};

/// Files whose kinds are known, in the order given.
#[derive(Clone, Debug)]
pub struct Files(Vec<Part>);

/// A file, or one document of a file.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) content: Content,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Manifest(Node),
    /// Helm values. `sure` is false for a map with no key of a Pulsar chart, as in a small override.
    Values {
        tree: Node,
        sure: bool,
    },
    /// A `Chart.yaml`.
    Chart(Node),
    BrokerConf(Properties),
    LoadReport(Node),
    BundleList(Node),
    Metrics,
    BrokerLog,
    Spring(Vec<Properties>),
    ConsumerProperties(Properties),
    Describe,
    ApplicationLog,
    Sheet(Sheet),
    Nothing,
}

impl Content {
    fn system(&self) -> Option<System> {
        match self {
            Self::Values { sure: true, .. }
            | Self::BrokerConf(_)
            | Self::LoadReport(_)
            | Self::BundleList(_)
            | Self::Metrics
            | Self::BrokerLog => Some(System::Pulsar),
            Self::Spring(_)
            | Self::ConsumerProperties(_)
            | Self::Describe
            | Self::ApplicationLog => Some(System::Kafka),
            Self::Sheet(sheet) => Some(sheet.system()),
            Self::Manifest(_) | Self::Values { .. } | Self::Chart(_) | Self::Nothing => None,
        }
    }
}

impl Files {
    /// Tells each source's kind by its content.
    pub fn recognise(sources: impl IntoIterator<Item = Source>) -> Result<Self, Diagnostic> {
        let mut parts = Vec::new();
        for source in sources {
            let source = Arc::new(source.confidential());
            let origin = Origin::new(&source, 0, 0);
            let contents = recognise(&source)?;
            parts.extend(
                contents.into_iter().map(|content| Part { content, origin: origin.clone() }),
            );
        }
        Ok(Self(parts))
    }

    /// These files with `newer` in place of those of the same kinds.
    #[must_use]
    pub fn replaced_by(&self, newer: Self) -> Self {
        let mut kinds: Vec<_> = newer.0.iter().map(|part| discriminant(&part.content)).collect();
        kinds.dedup();
        let kept = self.0.iter().filter(|part| !kinds.contains(&discriminant(&part.content)));
        Self(kept.cloned().chain(newer.0).collect())
    }

    /// What they say.
    pub fn import(&self, options: &Options, catalogue: &Catalogue) -> Result<Import, Diagnostic> {
        let manifests = self.0.iter().filter_map(|part| match &part.content {
            Content::Manifest(node) => Some(node),
            _ => None,
        });
        let objects = Objects::collect(manifests);
        let mut import = Import::new(self.system(&objects, options)?);
        for Part { content, origin } in &self.0 {
            match content {
                Content::Nothing => import.warn(origin, "this file holds nothing"),
                Content::Values { sure: false, .. } => {
                    import.warn(origin, "nothing in this file bears on the forecast");
                }
                _ => {}
            }
        }
        match import.system {
            System::Pulsar => pulsar::read(&self.0, &objects, options, catalogue, &mut import)?,
            System::Kafka => kafka::read(&self.0, &objects, options, catalogue, &mut import)?,
        }
        Ok(import)
    }

    fn system(&self, objects: &Objects, options: &Options) -> Result<System, Diagnostic> {
        let first_of = |system| self.0.iter().find(|part| part.content.system() == Some(system));
        match (first_of(System::Pulsar), first_of(System::Kafka)) {
            (Some(pulsar), Some(kafka)) => Err(Diagnostic::new(format!(
                "{} is about Pulsar's brokers, but {} is about Kafka consumers",
                pulsar.origin, kafka.origin
            ))
            .with_hint("a scenario has one system; import the two apart")),
            (Some(_), None) => Ok(System::Pulsar),
            (None, Some(_)) => Ok(System::Kafka),
            _ if pulsar::has_brokers(objects, options) => Ok(System::Pulsar),
            _ if kafka::has_consumers(objects) => Ok(System::Kafka),
            _ if options.chart.is_some() => Ok(System::Pulsar),
            _ => Err(match self.0.first() {
                Some(part) => unrecognised(&part.origin),
                None => Diagnostic::new("there is no file to import").with_hint(KINDS),
            }),
        }
    }
}

const KINDS: &str = "give Pulsar's Helm values, manifests (from `helm template` for any other chart), broker.conf, load reports, \
    bundle lists, metrics, logs, Spring or consumer properties, `kafka-consumer-groups --describe` \
    output, or a CSV with a bundle or partition column and a msg_rate column";

fn unrecognised(origin: &Origin) -> Diagnostic {
    Diagnostic::new("nothing here describes Pulsar brokers or Kafka consumers")
        .at(origin)
        .with_hint(KINDS)
}

pub(crate) fn recognise(source: &Arc<Source>) -> Result<Vec<Content>, Diagnostic> {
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
    } else if properties::is_properties(text) {
        flat_settings(properties::parse(source)?)
            .ok_or_else(|| unrecognised(&Origin::new(source, 0, 0)))?
    } else {
        return documents(source);
    };
    Ok(vec![content])
}

fn flat_settings(documents: Vec<Properties>) -> Option<Content> {
    let has = |is_mark: fn(&str) -> bool| documents.iter().any(|d| d.keys().any(is_mark));
    if has(kafka::is_spring_key) {
        Some(Content::Spring(documents))
    } else if has(pulsar::is_broker_key) {
        Some(Content::BrokerConf(Properties::join(documents)))
    } else if has(kafka::is_consumer_key) {
        Some(Content::ConsumerProperties(Properties::join(documents)))
    } else {
        None
    }
}

fn documents(source: &Arc<Source>) -> Result<Vec<Content>, Diagnostic> {
    let unfiltered = kafka::without_build_tokens(source);
    let documents = parse_all(unfiltered.as_ref().unwrap_or(source), Duplicates::LastWins)?;
    let has_spring = |root: &Node| root.entries().iter().any(|e| kafka::is_spring_key(&e.key));
    if documents.iter().any(has_spring) {
        return Ok(vec![Content::Spring(documents.iter().map(Properties::from_tree).collect())]);
    }
    // `jq -s` gathers reports or objects into a list.
    let roots = documents.iter().flat_map(|root| match root.is_list() {
        true => root.items(),
        false => std::slice::from_ref(root),
    });
    let contents: Vec<Content> = roots.map(document).collect::<Result<_, _>>()?;
    Ok(if contents.is_empty() { vec![Content::Nothing] } else { contents })
}

fn document(root: &Node) -> Result<Content, Diagnostic> {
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
        Content::Values { tree: root.clone(), sure: true }
    } else {
        let is_flat = root.entries().iter().all(|entry| !entry.node.is_map());
        let settings = is_flat.then(|| flat_settings(vec![Properties::from_tree(root)])).flatten();
        settings.unwrap_or_else(|| Content::Values { tree: root.clone(), sure: false })
    })
}
