use std::fmt;

use rollcast_scenario::{Diagnostic, Fault};

/// Why a scenario could not be read or run. It prints the file, the line and a hint.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) Diagnostic);

impl Error {
    /// Whether reading failed, as opposed to the input being wrong.
    pub fn is_io(&self) -> bool {
        self.0.fault() == Fault::Io
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
