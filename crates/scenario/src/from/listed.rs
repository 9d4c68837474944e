//! The files under `from`, read once for all their workloads.

use std::path::{Component, Path, PathBuf};

use rollcast_document::{Diagnostic, Node, Origin};
use rollcast_engine::Span;
use rollcast_import::{Files, Options};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use crate::models;

/// A list of files, which is short for `running`, or a map.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum FromConfig {
    Running(Vec<String>),
    Revisions(Revisions),
}

/// Files for the two revisions. Paths are relative to the scenario's file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Revisions {
    /// The files that describe what runs now.
    running: Vec<String>,
    /// The files of the new revision. Each stands in for its namesake under `running`, or else for its kind.
    new: Vec<String>,
    /// The Apache chart's version, or `datastax`.
    chart: Option<String>,
    /// The active Spring or Quarkus profiles, with commas between them.
    profile: Option<String>,
    /// Which workload, as `[NAMESPACE/]NAME[/CONTAINER]`.
    workload: Option<String>,
    /// The time between two `kafka-consumer-groups --describe`, or two scrapes of kafka-exporter.
    gap: Option<Span>,
    /// The Pulsar namespace of a bundle list.
    namespace: Option<String>,
    /// Which consumer group.
    group: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(super) origin: Origin,
    pub(super) options: Options,
    pub(super) running: Files,
    /// The files under `new` alone, and where they are listed.
    pub(super) new: Option<(Files, Origin)>,
    /// Whether only the new files have the workload.
    pub(super) is_added: bool,
    folder: Option<PathBuf>,
    names: Vec<String>,
    /// How many of those are under `running`.
    running_count: usize,
}

impl Listed {
    pub(crate) fn read(from: &Node, reader: &Reader<'_>) -> Result<Self, Diagnostic> {
        let from = in_full(from);
        let Revisions { running, new, chart, profile, workload, gap, namespace, group } =
            from.read("from")?;
        if running.is_empty() {
            return Err(from
                .error("`from` names no file for what runs now")
                .with_hint("list them under `running`"));
        }
        let profiles = profile
            .iter()
            .flat_map(|names| names.split(','))
            .map(|name| name.trim().into())
            .collect();
        let files = |key: &str| {
            let sources = from.items_at(key).iter().map(|name| reader.read(name));
            Files::recognise(sources.collect::<Result<Vec<_>, _>>()?)
        };
        let listed = from.get("new").filter(|_| !new.is_empty());
        Ok(Self {
            origin: from.origin.clone(),
            options: Options {
                chart,
                profiles,
                workload,
                gap: gap.map(Into::into),
                namespace,
                group,
            },
            running: files("running")?,
            new: listed
                .map(|listed| files("new").map(|files| (files, listed.origin.clone())))
                .transpose()?,
            is_added: false,
            folder: reader.folder(),
            running_count: running.len(),
            names: [running, new].concat(),
        })
    }

    /// The files as they are once the new ones are applied, and any doubt about which those are.
    pub(crate) fn newest(&self) -> (Files, Option<String>) {
        match &self.new {
            Some((new, _)) => self.running.replaced_by(new, &self.options, &models::catalogue()),
            None => (self.running.clone(), None),
        }
    }

    /// The running files alone, if there are new ones.
    pub(crate) fn without_new(&self) -> Option<Self> {
        let names = self.names[..self.running_count].to_vec();
        self.new.is_some().then(|| Self { new: None, names, ..self.clone() })
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// It once for each workload, with that workload's name if a manifest gives one.
    pub(crate) fn each(self) -> Vec<(Option<String>, Self)> {
        if let Some(chosen) = &self.options.workload {
            return vec![(Some(chosen.clone()), self)];
        }
        let (newest, _) = self.newest();
        let (before, names) = (self.running.workloads(), newest.workloads());
        if before.len().max(names.len()) <= 1 || names.is_empty() {
            return vec![(names.into_iter().next(), self)];
        }
        let one = |name: String| {
            let mut one = self.clone();
            one.options.workload = Some(name.clone());
            if !self.running.has_workload(&name) {
                (one.running, one.new, one.is_added) = (newest.clone(), None, true);
            }
            (Some(name), one)
        };
        names.into_iter().map(one).collect()
    }

    /// Every file that it read from the disk.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.folder
            .iter()
            .flat_map(|folder| self.names.iter().map(|name| folder.join(name)))
            .collect()
    }

    /// The path of the file `name` from the scenario's folder, if `patch` can reach it there.
    pub(crate) fn path_in_folder(&self, name: &str) -> Option<String> {
        let folder = self.folder.as_deref().unwrap_or(Path::new(""));
        let listed = self.names.iter().find(|listed| folder.join(listed) == Path::new(name))?;
        let steps = Path::new(listed).components().filter(|step| *step != Component::CurDir);
        let names = steps.map(|step| match step {
            Component::Normal(name) => {
                name.to_str().filter(|name| !name.contains(char::is_control))
            }
            _ => None,
        });
        Some(names.collect::<Option<Vec<_>>>()?.join("/"))
    }
}

/// Spells out the short forms: a list for `running`, and one file for a list.
pub(crate) fn in_full(from: &Node) -> Node {
    let mut from = if from.is_map() {
        from.clone()
    } else {
        Node::map([("running", from.clone())], &from.origin)
    };
    for key in ["running", "new"] {
        if let Some(only) = from.get(key).filter(|files| files.text().is_some()).cloned() {
            from.insert(key, Node::list([only.clone()], &only.origin));
        }
    }
    from
}
