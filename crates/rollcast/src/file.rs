use std::path::Path;

use rollcast_scenario::Source;

use crate::error::Error;

/// A user's file, in memory.
#[derive(Clone, Debug)]
pub struct File(pub(crate) Source);

impl File {
    /// Reads the file at `path`; `-` is standard input.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(Source::read(path.as_ref())?))
    }

    /// One that came some other way. Errors call it `name`.
    pub fn new(name: &str, contents: impl AsRef<[u8]>) -> Self {
        Self(Source::decode(name, contents.as_ref()))
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its contents.
    pub fn text(&self) -> &str {
        self.0.text()
    }
}

pub(crate) fn sources(files: &[File]) -> Vec<Source> {
    files.iter().map(|file| file.0.clone()).collect()
}
