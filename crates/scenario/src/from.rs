//! `from`: a user's own files as the layer beneath a scenario.

use std::collections::BTreeMap;
use std::path::Path;

use rollcast_document::{Diagnostic, Entry, Node, Override, Source, Value};
use rollcast_engine::Span;
use rollcast_import::{Files, Import, Missing, Setting};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::importing::to_tree;
use crate::{ImportOptions, LAYOUT, models};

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

/// The layer that the files make beneath the scenario's `own` keys, and the warnings about them.
pub(crate) fn read(
    from: &Node,
    own: &Node,
    folder: &Path,
) -> Result<(Node, Vec<String>), Diagnostic> {
    let from = in_full(from);
    let Revisions { running, new, chart, profile, workload, gap, namespace, group } =
        from.read("from")?;
    if running.is_empty() {
        return Err(from
            .error("`from` names no file for what runs now")
            .with_hint("list them under `running`"));
    }
    let profiles =
        profile.iter().flat_map(|names| names.split(',')).map(|name| name.trim().into()).collect();
    let options = ImportOptions { chart, profiles, workload, gap, namespace, group }.into();
    let catalogue = models::catalogue();
    let with_flag_note =
        |error: Diagnostic| match error.hint().is_some_and(|hint| hint.contains(" --")) {
            true => error.with_context("under `from`, a flag is a key beside `running`"),
            false => error,
        };

    let running_files = files(from.items_at("running"), folder)?;
    let running = running_files.import(&options, &catalogue).map_err(with_flag_note)?;
    let mut layer = to_tree(&running)?;
    let mut warnings = warnings_of(&running, &from, own);
    if !new.is_empty() {
        let (new_files, doubt) = running_files.replaced_by(&files(from.items_at("new"), folder)?);
        warnings.extend(doubt.map(|doubt| format!("{}: {doubt}", from.origin)));
        let new = new_files.import(&options, &catalogue).map_err(with_flag_note)?;
        for change in changes(&running, &new, from.get("new").unwrap_or(&from))? {
            LAYOUT.apply(&mut layer, &change)?;
        }
        warnings.extend(layer.entries_at("rollout.to").iter().filter_map(takes_effect_later));
        warnings.extend(warnings_of(&new, &from, own));
    }
    Ok((layer, warnings))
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

fn warnings_of(import: &Import, from: &Node, own: &Node) -> Vec<String> {
    let is_open = |missing: &&Missing| missing.path.is_none_or(|path| own.at(path).is_none());
    let missing: Vec<&str> =
        import.missing.iter().filter(is_open).map(|missing| missing.what.as_str()).collect();
    let summary = format!(
        "{}: not in these files: {} (`rollcast import` says how to get them)",
        from.origin,
        missing.join("; ")
    );
    import.warnings.iter().cloned().chain((!missing.is_empty()).then_some(summary)).collect()
}

/// What makes the new revision out of the running one. Traffic and measurements belong to neither.
fn changes(running: &Import, new: &Import, listed: &Node) -> Result<Vec<Override>, Diagnostic> {
    let is_of_revision = |setting: &&Setting| {
        let fixed =
            ["pulsar.namespaces", "pulsar.capacity", "pulsar.proxy", "kafka.topics", "rollout."];
        !fixed.iter().any(|path| setting.path.starts_with(path))
            && !setting.path.contains(".timing.")
    };
    let mut changes = Vec::new();
    for Setting { path, .. } in running.settings.iter().filter(is_of_revision) {
        // A probe or hook that is gone must go whole: an empty one would still exist.
        let ends = path.match_indices('.').map(|(at, _)| at).skip(1).chain([path.len()]);
        let is_gone = |part: &&str| {
            !new.settings.iter().any(|s| s.path == *part || s.path.starts_with(&format!("{part}.")))
        };
        let mut parts = ends
            .map(|end| &path[..end])
            .filter(|part| part.starts_with("kubernetes.") || part == path);
        if let Some(gone) = parts.find(is_gone) {
            changes.push((gone.to_owned(), Node::new(Value::Null, &listed.origin)));
        }
    }
    changes.dedup_by(|a, b| a.0 == b.0);
    for Setting { path, value, .. } in new.settings.iter().filter(is_of_revision) {
        let differs = running.get(path).is_none_or(|old| old.to_json() != value.to_json());
        if differs && !new.placeholders.contains(path) {
            changes.push((path.clone(), value.clone()));
        }
    }
    changes.extend(grown_topics(running, new));
    let to = Node::map(
        changes.iter().map(|(path, value)| (path.as_str(), value.clone())),
        &listed.origin,
    );
    let strategy = new
        .get("rollout.strategy")
        .map(|strategy| Override::new("rollout.strategy", strategy.clone()));
    [Override::new("rollout.to", to)].into_iter().chain(strategy).collect()
}

/// The partition counts that a `KafkaTopic` among the new files changes.
fn grown_topics(running: &Import, new: &Import) -> Vec<(String, Node)> {
    let counts = |import: &Import| -> BTreeMap<String, Node> {
        let topics = import.get("kafka.topics").map_or(&[][..], Node::items).iter();
        let counts =
            topics.filter_map(|topic| Some((topic.text_at("name")?, topic.get("partitions")?)));
        let read = counts.filter(|(_, count)| count.origin.line().is_some());
        read.map(|(name, count)| (format!("kafka.topics[{name}].partitions"), count.clone()))
            .collect()
    };
    let before = counts(running);
    let differs = |(path, count): &(String, Node)| {
        before.get(path).is_some_and(|old| old.text() != count.text())
    };
    counts(new).into_iter().filter(differs).collect()
}

/// A check of this rollout cannot fail on a change to how the new pods will stop.
fn takes_effect_later(change: &Entry) -> Option<String> {
    let Entry { key, node } = change;
    let of_stopping =
        ["terminationGracePeriodSeconds", "preStop", "on_sigterm", "shutdown_phase_timeout"];
    of_stopping.iter().any(|name| key.contains(name)).then(|| {
        node.error(format!("`{key}` changes, but running pods stop under their old one"))
            .with_hint(
                "to forecast the rollout after this one too, list the new files under `running`",
            )
            .one_line()
    })
}
