//! An import as the bottom layer of a scenario.

use rollcast_document::{Diagnostic, Node, Origin, Override, Value, quote};
use rollcast_import::Import;

use crate::layout::LAYOUT;

/// Results list this many made-up values; the scenario's comments mark all.
const LISTED_PLACEHOLDERS: usize = 100;
/// A longer key is not valid YAML.
const LONGEST_KEY: usize = 1_000;

/// The settings of `import` as a scenario's tree.
pub(crate) fn to_tree(import: &Import) -> Result<Node, Diagnostic> {
    let origin = Origin::label("the imported files");
    let mut tree = Node::map([], &origin);
    if let Some(name) = &import.name {
        tree.insert("name", Node::string(name, &origin));
    }
    tree.insert(import.system.key(), Node::map([], &origin));
    for setting in &import.settings {
        LAYOUT.apply(&mut tree, &Override::new(&setting.path, setting.value.clone())?)?;
    }
    let made_up = import
        .placeholders
        .iter()
        .filter(|path| quote(path).len() < LONGEST_KEY)
        .take(LISTED_PLACEHOLDERS)
        .map(|path| {
            let value = path.parse().ok().and_then(|path| LAYOUT.find(&tree, &path).cloned());
            (path.as_str(), value.unwrap_or_else(|| Node::new(Value::Null, &origin)))
        });
    let placeholders = Node::map(made_up, &origin);
    tree.insert("placeholders", placeholders);
    Ok(tree)
}
