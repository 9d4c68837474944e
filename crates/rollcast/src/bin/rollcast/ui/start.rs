//! What the page can begin with.

use std::path::Path;

use rollcast::editor::Draft;
use rollcast::{Error, File};
use serde::Serialize;

/// The examples, and the scenario of the command line.
#[derive(Debug, Serialize)]
pub(crate) struct Start {
    examples: Vec<Text>,
    given: Option<Text>,
    /// The files under that scenario's `from`. They may hold credentials, so the page never gets them.
    #[serde(skip)]
    pub(super) beneath: Vec<File>,
}

#[derive(Debug, Serialize)]
struct Text {
    name: String,
    text: String,
}

impl Start {
    /// A mistake in the scenario at `path` is for the page to show.
    pub(crate) fn new(path: Option<&Path>) -> Result<Self, Error> {
        let example =
            |name: &str| Some(Text { name: name.into(), text: rollcast::example(name)?.into() });
        let examples = rollcast::example_names().into_iter().filter_map(example).collect();
        let Some(path) = path else {
            return Ok(Self { examples, given: None, beneath: Vec::new() });
        };
        let draft = Draft::load(path)?;
        let name = if path == Path::new("-") { Path::new("scenario.yaml") } else { path };
        let given = Text { name: name.display().to_string(), text: draft.scenario.text().into() };
        Ok(Self { examples, given: Some(given), beneath: draft.files })
    }
}
