use std::fmt;

use rollcast_scenario::{Diagnostic, Fault};

/// Why a scenario could not be read or run. It prints the file, the line and a hint.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) Diagnostic);

impl Error {
    /// Says that the input is wrong.
    pub fn input(message: impl Into<String>) -> Self {
        Self(Diagnostic::new(message))
    }

    /// Says that reading or writing failed.
    pub fn io(message: impl Into<String>) -> Self {
        Self(Diagnostic::io(message))
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self(self.0.with_hint(hint))
    }

    /// Whether reading failed, as opposed to the input being wrong.
    pub fn is_io(&self) -> bool {
        self.0.fault() == Fault::Io
    }

    /// What is wrong, without the place and the hint.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint()
    }

    /// The file and line, in words.
    pub fn place(&self) -> Option<String> {
        self.0.origin().filter(|origin| origin.line().is_some()).map(ToString::to_string)
    }

    /// The line, if the fault is in the file of this name.
    pub fn line_in(&self, file: &str) -> Option<usize> {
        self.0.origin().filter(|origin| origin.source().name() == file)?.line()
    }
}

#[doc(hidden)]
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(diagnostic)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
