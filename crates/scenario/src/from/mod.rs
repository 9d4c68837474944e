//! `from`: a user's own files as the layer beneath a scenario.

mod changes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rollcast_document::{Diagnostic, Node, Origin, Override, Source};
use rollcast_engine::Span;
use rollcast_import::{Files, Import, Missing, Options, Warning};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::importing::to_tree;
use crate::{ImportOptions, LAYOUT, models};

/// Changing one of these takes a migration, not a rollout.
const FIXED: [&str; 2] = ["kubernetes.kind", "pulsar.metadata_store"];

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
    /// The active Spring profiles, with commas between them.
    profile: Option<String>,
    /// Which workload, as `NAME` or `NAME/CONTAINER`.
    workload: Option<String>,
    /// The time between two `kafka-consumer-groups --describe`.
    gap: Option<Span>,
    /// The Pulsar namespace of a bundle list.
    namespace: Option<String>,
    /// Which consumer group.
    group: Option<String>,
}

/// What the files make beneath a scenario's own keys.
pub(crate) struct Beneath {
    pub(crate) layer: Node,
    /// What the new revision changes, if there is one.
    pub(crate) changes: Vec<Override>,
    pub(crate) warnings: Vec<String>,
}

/// Reads the files under `from`; `own` is the rest of the scenario.
pub(crate) fn read(from: &Node, own: &Node, folder: &Path) -> Result<Beneath, Diagnostic> {
    let from = in_full(from);
    let options = options(&from)?;
    let import = |files: &Files| {
        files.import(&options, &models::catalogue()).map_err(|error| {
            match error.hint().is_some_and(|hint| hint.contains(" --")) {
                true => error.with_context("under `from`, a flag is a key beside `running`"),
                false => error,
            }
        })
    };
    let running_files = files(from.items_at("running"), folder)?;
    let running = import(&running_files)?;
    let mut beneath = Beneath {
        layer: to_tree(&running)?,
        changes: Vec::new(),
        warnings: running.warnings.iter().map(ToString::to_string).collect(),
    };
    let mut missing = running.missing.clone();
    if let Some(listed) = from.get("new").filter(|new| !new.items().is_empty()) {
        let (new_files, doubt) = running_files.replaced_by(&files(listed.items(), folder)?);
        beneath.warnings.extend(doubt.map(|doubt| format!("{}: {doubt}", listed.origin)));
        let new = import(&new_files)?;
        beneath.add_revision(&running, &new, &new_files, &listed.origin)?;
        missing.extend(new.missing);
    }
    beneath.warnings.extend(still_missing(&missing, &from.origin, own));
    Ok(beneath)
}

/// Every file that `from` names.
pub(crate) fn paths(from: &Node, folder: &Path) -> Vec<PathBuf> {
    let from = in_full(from);
    let names = from.items_at("running").iter().chain(from.items_at("new"));
    names.filter_map(Node::text).map(|name| folder.join(name)).collect()
}

impl Beneath {
    pub(crate) fn nothing(origin: &Origin) -> Self {
        Self { layer: Node::map([], origin), changes: Vec::new(), warnings: Vec::new() }
    }

    fn add_revision(
        &mut self,
        running: &Import,
        new: &Import,
        files: &Files,
        listed: &Origin,
    ) -> Result<(), Diagnostic> {
        let is_news = |warning: &&Warning| {
            !files.is_observed(&warning.origin)
                && running.warnings.iter().all(|given| given.text != warning.text)
        };
        self.warnings.extend(new.warnings.iter().filter(is_news).map(ToString::to_string));
        let changes = changes::between(running, new, files, listed);
        if let Some((path, value)) = changes.iter().find(|(path, _)| FIXED.contains(&path.as_str()))
        {
            let warning = value.error(format!("no rollout changes `{path}`"));
            let warning = warning.with_hint("the forecast is of a later rollout of the new files");
            self.warnings.push(warning.one_line());
            self.layer = to_tree(new)?;
            return Ok(());
        }
        let to = Node::map(changes.iter().map(|(path, value)| (&**path, value.clone())), listed);
        self.changes = Override::from_map(&to)?;
        LAYOUT.apply(&mut self.layer, &Override::new("rollout.to", to)?)?;
        let Some(strategy) = new.get("rollout.strategy") else { return Ok(()) };
        LAYOUT.apply(&mut self.layer, &Override::new("rollout.strategy", strategy.clone())?)
    }
}

fn options(from: &Node) -> Result<Options, Diagnostic> {
    let Revisions { running, chart, profile, workload, gap, namespace, group, .. } =
        from.read("from")?;
    if running.is_empty() {
        return Err(from
            .error("`from` names no file for what runs now")
            .with_hint("list them under `running`"));
    }
    let profiles =
        profile.iter().flat_map(|names| names.split(',')).map(|name| name.trim().into()).collect();
    Ok(ImportOptions { chart, profiles, workload, gap, namespace, group }.into())
}

/// Spells out the short forms: a list for `running`, and one file for a list.
fn in_full(from: &Node) -> Node {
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

fn files(names: &[Node], folder: &Path) -> Result<Files, Diagnostic> {
    let read = |name: &Node| {
        Source::read(&folder.join(name.text().unwrap_or_default())).map_err(|error| {
            error
                .at(&name.origin)
                .with_hint("paths under `from` are relative to the scenario's file")
        })
    };
    Files::recognise(names.iter().map(read).collect::<Result<Vec<_>, _>>()?)
}

/// One warning of all that neither the files nor the scenario's `own` keys tell.
fn still_missing(missing: &[Missing], from: &Origin, own: &Node) -> Option<String> {
    let is_open = |missing: &&Missing| missing.path.is_none_or(|path| own.at(path).is_none());
    let mut seen = BTreeSet::new();
    let open = missing.iter().filter(is_open).map(|missing| missing.what.as_str());
    let open = open.filter(|what| seen.insert(*what)).collect::<Vec<_>>().join("; ");
    (!open.is_empty()).then(|| {
        format!("{from}: not in these files: {open} (`rollcast import` says how to get them)")
    })
}
