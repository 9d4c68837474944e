//! `from`: a user's own files as the layer beneath a scenario.

mod changes;
mod listed;
mod reader;
mod revision;
mod tree;

use std::collections::BTreeSet;

use rollcast_document::{Diagnostic, Node, Origin, Override, Value};
use rollcast_import::Missing;

pub(crate) use self::listed::{FromConfig, Listed, in_full};
pub(crate) use self::reader::Reader;
pub(crate) use self::revision::Beneath;
pub(crate) use self::tree::to_tree;
use crate::layout::LAYOUT;
use crate::models;

/// Imports the files under `from`; `own` is the rest of the scenario.
pub(crate) fn read(listed: &Listed, own: &Node) -> Result<Beneath, Diagnostic> {
    let in_from = |error: Diagnostic| match error.hint().is_some_and(|hint| hint.contains(" --")) {
        true => error.with_context("under `from`, a flag is a key beside `running`"),
        false => error,
    };
    let (options, catalogue) = (&listed.options, &models::catalogue());
    let running = listed.running.import(options, catalogue).map_err(in_from)?;
    let mut beneath = Beneath {
        layer: to_tree(&running)?,
        changes: Vec::new(),
        warnings: running.warnings.iter().map(ToString::to_string).collect(),
    };
    if listed.is_added {
        let warning =
            "only the new files have this workload, so the forecast is of its later deploys";
        beneath.warnings.push(format!("{}: {warning}", listed.origin));
    }
    let mut missing = running.missing.clone();
    if let Some((_, origin)) = &listed.new {
        let (new_files, doubt) = listed.newest();
        beneath.warnings.extend(doubt.map(|doubt| format!("{origin}: {doubt}")));
        let new = new_files.import_declared(options, catalogue).map_err(in_from)?;
        beneath.add_revision(&running, &new, &new_files, origin)?;
        missing.extend(new.missing);
    } else if let Some(pending) = &running.pending {
        beneath.add_revision(&running, pending, &listed.running, &listed.origin)?;
    }
    yield_to(own, &mut beneath.layer)?;
    beneath.warnings.extend(still_missing(&missing, &listed.origin, own));
    Ok(beneath)
}

/// Takes out of `layer` what would contradict the scenario's `own` keys.
fn yield_to(own: &Node, layer: &mut Node) -> Result<(), Diagnostic> {
    let null = Node::new(Value::Null, &own.origin);
    let mut set =
        |path: &str, value: &Node| LAYOUT.apply(layer, &Override::new(path, value.clone())?);
    // Each phase would roll every tier again.
    if own.at("rollout.phases").is_some() || own.at("rollout.steps").is_some() {
        set("rollout.tiers", &null)?;
    }
    let is_removed = |name: &str| {
        own.entry("tiers")
            .is_some_and(|tiers| tiers.is_null() || tiers.entry(name).is_some_and(Node::is_null))
    };
    let is_unused = |name: &str| match name {
        "proxies" => own.at("pulsar.proxy").and_then(Node::flag) == Some(false),
        "zookeeper" => own.text_at("pulsar.metadata_store") == Some("oxia"),
        _ => false,
    };
    let names: Vec<String> =
        layer.entries_at("tiers").iter().map(|tier| tier.key.to_string()).collect();
    for name in names.iter().filter(|name| is_removed(name) || is_unused(name)) {
        layer.child_mut("tiers", &own.origin).remove(name);
        let rollout = layer.child_mut("rollout", &own.origin);
        rollout.child_mut("strategies", &own.origin).remove(name);
        rollout
            .child_mut("to", &own.origin)
            .entries_mut()
            .retain(|change| !change.key.starts_with(&format!("tiers.{name}.")));
        let kept: Vec<Node> = rollout
            .items_at("tiers")
            .iter()
            .filter(|tier| tier.text() != Some(name))
            .cloned()
            .collect();
        rollout.insert(
            "tiers",
            if kept.is_empty() { null.clone() } else { Node::list(kept, &own.origin) },
        );
    }
    Ok(())
}

/// One warning of all that neither the files nor the scenario's `own` keys tell.
fn still_missing(missing: &[Missing], from: &Origin, own: &Node) -> Option<String> {
    let is_open =
        |missing: &&Missing| missing.path.as_ref().is_none_or(|path| own.at(path).is_none());
    let mut seen = BTreeSet::new();
    let open = missing.iter().filter(is_open).map(|missing| missing.what.as_str());
    let open = open.filter(|what| seen.insert(*what)).collect::<Vec<_>>().join("; ");
    (!open.is_empty()).then(|| {
        format!("{from}: not in these files: {open} (`rollcast import` says how to get them)")
    })
}
