//! Changes to a scenario's text.

use std::sync::Arc;

use rollcast_document::{Address, Diagnostic, Duplicates, Override, Source, parse_all, splice};

use crate::layout::LAYOUT;

/// The text of `scenario` with `change` made, and its comments and layout kept. Null removes a key.
pub fn with_setting(scenario: Source, change: &Override) -> Result<String, Diagnostic> {
    let source = Arc::new(scenario);
    let documents = parse_all(&source, Duplicates::LastWins)?;
    let address = Address { document: 0, steps: LAYOUT.regroup(&change.path) };
    let value = Some(&change.value).filter(|value| !value.is_unset());
    let edit = splice(source.text(), &documents, &address, value).map_err(|obstacle| {
        let message = format!("`{}` cannot be set in {}: {obstacle}", change.path, source.name());
        Diagnostic::new(message).with_hint("edit the text by hand")
    })?;
    Ok(edit.apply(source.text()))
}
