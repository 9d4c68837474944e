//! The settings that differ between a scenario and what it was.

use crate::layout::LAYOUT;
use rollcast_document::{Node, Origin, Override, Value};

use crate::scenario::{BASE, Scenario};

/// Each of these means something only as a whole.
const WHOLES: [&str; 3] = ["rollout.to", "pods", "kubernetes.disruption_budget"];
/// These name the workload, and change nothing about it.
const NAMES: [&str; 4] = ["name", "namespace", "container", "helm_release"];

/// One setting that a change sets, alters or removes.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The setting.
    pub path: String,
    /// What it was, if it was set.
    pub old: Option<Node>,
    /// What it becomes, if it is set.
    pub new: Option<Node>,
    /// Whether the new revision carries it. Traffic, for one, is the same for both revisions.
    pub is_shipped: bool,
}

impl Edit {
    /// The file and line of the new value, or of the one that was removed.
    pub fn place(&self) -> String {
        let written =
            [&self.new, &self.old].into_iter().flatten().find(|node| node.origin.line().is_some());
        written.map(|node| node.origin.to_string()).unwrap_or_default()
    }

    /// The path and YAML value that undo it, in the rollout that ships it or in a later one.
    pub fn undo(&self, is_shipping: bool) -> (String, String) {
        match is_shipping && self.is_shipped {
            true => (format!("rollout.to.{}", self.path), "null".into()),
            false => (self.path.clone(), self.old.as_ref().map_or("null".into(), Node::to_string)),
        }
    }
}

pub(super) fn of_overrides(running: &Scenario, overrides: &[Override]) -> Vec<Edit> {
    let edit = |change: &Override| Edit {
        path: change.path.to_string(),
        old: LAYOUT.find(running.settings(), &change.path).cloned(),
        new: Some(change.value.clone()).filter(|value| !value.is_unset()),
        is_shipped: true,
    };
    overrides.iter().map(edit).collect()
}

pub(super) fn between(old: &Scenario, new: &Scenario) -> Vec<Edit> {
    let mut edits = Vec::new();
    compare("", Some(old.settings()), Some(new.settings()), &mut edits);
    edits
}

fn compare(path: &str, old: Option<&Node>, new: Option<&Node>, edits: &mut Vec<Edit>) {
    let [old, new] = [old, new].map(|node| node.filter(|node| !node.is_unset()));
    if old.map(Node::to_json) == new.map(Node::to_json) {
        return;
    }
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    // An empty probe or hook still exists, and half a timing is none.
    let is_whole = WHOLES.contains(&path)
        || parent.ends_with("timing")
        || key == "preStop"
        || key.ends_with("Probe") && (old.is_none() || new.is_none());
    let sides = || old.into_iter().chain(new);
    let names = |list: &Node| -> Option<Vec<String>> {
        list.items().iter().map(|item| item.text_at("name").map(String::from)).collect()
    };
    if !is_whole && sides().all(Node::is_map) {
        let mut keys: Vec<&str> =
            sides().flat_map(Node::entries).map(|entry| &*entry.key).collect();
        keys.sort_unstable();
        keys.dedup();
        for key in
            keys.into_iter().filter(|key| !(path.ends_with("kubernetes") && NAMES.contains(key)))
        {
            let path = if path.is_empty() { key.into() } else { format!("{path}.{key}") };
            compare(
                &path,
                old.and_then(|map| map.get(key)),
                new.and_then(|map| map.get(key)),
                edits,
            );
        }
    } else if let (Some(old), Some(new)) = (old, new)
        && let Some(own) =
            names(old).filter(|own| !own.is_empty() && Some(own) == names(new).as_ref())
    {
        for ((name, old), new) in own.iter().zip(old.items()).zip(new.items()) {
            compare(&format!("{path}[{name}]"), Some(old), Some(new), edits);
        }
    } else {
        edits.push(Edit {
            path: path.into(),
            old: old.cloned(),
            new: new.cloned(),
            is_shipped: false,
        });
    }
}

/// A setting that no model reads is outside the model, and may be a credential.
pub(super) fn drop_ignored(edits: &mut Vec<Edit>, scenarios: [&Scenario; 2]) {
    for resolved in scenarios.iter().flat_map(|scenario| scenario.resolve(BASE, &[])) {
        let notes = resolved.notes();
        let is_unknown = |path: &str| {
            notes.warnings.iter().any(|warning| {
                warning.path == path && warning.message.ends_with("is not a known setting")
            })
        };
        edits.retain(|edit| !notes.ignored.contains(&edit.path) && !is_unknown(&edit.path));
    }
}

/// Marks the edits that a revision can carry. Returns the overrides that turn a deploy of `new`
/// into the rollout from the old settings to the new ones.
pub(super) fn ship(edits: &mut [Edit], new: &Scenario) -> Vec<Override> {
    let null = Node::new(Value::Null, &Origin::label("the change"));
    let overrides = |edit: &Edit| {
        let [old, new] = [&edit.old, &edit.new].map(|value| value.clone().unwrap_or(null.clone()));
        let to = format!("rollout.to.{}", edit.path);
        [Override::new(&edit.path, old), Override::new(&to, new)].into_iter().flatten()
    };
    let is_of_pods = |edit: &&mut Edit| {
        ["kubernetes.", "pulsar.", "kafka.", "tiers."]
            .iter()
            .any(|block| edit.path.starts_with(block))
    };
    let mut edits: Vec<&mut Edit> = edits.iter_mut().filter(is_of_pods).collect();
    edits.iter_mut().for_each(|edit| edit.is_shipped = true);
    let shipping = |edits: &[&mut Edit]| -> Vec<Override> {
        edits.iter().filter(|edit| edit.is_shipped).flat_map(|edit| overrides(edit)).collect()
    };
    // Some edits are valid only together, so all are tried at once before any is left out.
    if new.resolve(BASE, &shipping(&edits)).is_err() {
        edits.iter_mut().for_each(|edit| edit.is_shipped = false);
        for index in (0..edits.len()).chain(0..edits.len()) {
            edits[index].is_shipped = true;
            edits[index].is_shipped = new.resolve(BASE, &shipping(&edits)).is_ok();
        }
    }
    shipping(&edits)
}
