//! The scenario and the files that the page holds.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rollcast::editor::Draft;
use rollcast::{Error, File, Import};
use serde::Deserialize;

use super::start::Start;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Workspace {
    /// The scenario's file name.
    pub(crate) name: String,
    text: String,
    files: Vec<Upload>,
    /// How the scenario was imported from `files`, if it was.
    imported: Option<Import>,
}

/// A file that was dropped or pasted.
#[derive(Debug, Deserialize)]
pub(crate) struct Upload {
    pub(crate) name: String,
    base64: String,
}

impl Upload {
    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Error> {
        let damaged =
            |_| Error::input(format!("`{}` arrived damaged", self.name)).with_hint("drop it again");
        BASE64_STANDARD.decode(&self.base64).map_err(damaged)
    }
}

impl Workspace {
    pub(crate) fn dropped(&self) -> Result<Vec<File>, Error> {
        self.files.iter().map(|file| Ok(File::new(&file.name, file.bytes()?))).collect()
    }

    /// Its `from` finds the dropped files, then those that were read at the start, and no others.
    pub(crate) fn draft(&self, start: &Start) -> Result<Draft, Error> {
        let mut files = self.dropped()?;
        if self.imported.is_none() {
            let is_kept = |file: &&File| self.files.iter().all(|own| own.name != file.name());
            files.extend(start.beneath.iter().filter(is_kept).cloned());
        }
        let scenario = File::new(&self.name, &self.text);
        Ok(Draft { scenario, files, imported: self.imported.clone() })
    }
}
