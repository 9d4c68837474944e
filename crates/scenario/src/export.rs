//! A scenario as one file that stands alone.

use rollcast_document::{Diagnostic, Node, Origin, Override, block_yaml, looks_secret};

use crate::scenario::Scenario;

impl Scenario {
    /// The text of a scenario whose base is `variant` with `changes`, and whose one further variant
    /// is `other`. What `from` gave is written out, and credentials are left out.
    pub fn export(
        &self,
        variant: &str,
        changes: &[Override],
        other: (&str, &[Override]),
        (seed, runs): (u64, u32),
    ) -> Result<String, Diagnostic> {
        let (resolved, origin) = (self.resolve(variant, changes)?, &Origin::label("rollcast"));
        let map_of = |changes: &[Override]| {
            let mut map = Node::map([], origin);
            for change in changes {
                map.remove(&change.path.to_string());
                map.insert(&change.path.to_string(), change.value.clone());
            }
            map
        };
        let mut file = Node::map([("version", Node::scalar(1, origin))], origin);
        self.name().into_iter().for_each(|name| file.insert("name", Node::string(name, origin)));
        file.insert("seed", Node::scalar(seed, origin));
        file.insert("runs", Node::scalar(runs, origin));
        for entry in resolved.settings().entries().iter().filter(|entry| !entry.node.is_unset()) {
            let mut block = entry.node.clone();
            if entry.key == "rollout" {
                block.entries_mut().retain(|entry| !entry.node.is_unset());
            }
            file.insert(&entry.key, block);
        }
        if !resolved.placeholders.is_empty() {
            file.insert("placeholders", map_of(&resolved.placeholders));
        }
        file.insert("variants", Node::map([(other.0, map_of(other.1))], origin));
        if !self.checks().is_empty() {
            let checks = self.checks().iter().map(|check| Node::string(&check.text, origin));
            file.insert("checks", Node::list(checks, origin));
        }
        let ignored: Vec<&str> = resolved.notes().ignored.iter().map(String::as_str).collect();
        leave_out_credentials(&mut file, "", &ignored);
        Ok(block_yaml(&file) + "\n")
    }
}

/// No model reads a credential, so all that is `ignored` goes, with whatever else looks like one.
fn leave_out_credentials(node: &mut Node, path: &str, ignored: &[&str]) {
    if node.is_list() {
        let mut items = node.items().to_vec();
        items.iter_mut().for_each(|item| leave_out_credentials(item, path, ignored));
        *node = Node::list(items, &node.origin);
    } else if node.is_map() {
        node.entries_mut().retain_mut(|entry| {
            let path = format!("{path}.{}", entry.key);
            leave_out_credentials(&mut entry.node, &path, ignored);
            let is_native =
                [".conf.", ".consumer.", ".broker.", ".client.", ".producer.", ".config."]
                    .iter()
                    .any(|block| path.contains(block));
            let is_secret = || {
                looks_secret(entry.key.rsplit(']').next().unwrap_or_default())
                    || entry
                        .node
                        .text()
                        .is_some_and(|text| text.contains('=') && looks_secret(text))
            };
            !(ignored.iter().any(|ignored| path.ends_with(ignored)) || is_native && is_secret())
        });
    }
}
