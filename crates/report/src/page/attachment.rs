//! The patch and the runbook, which travel inside the page.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::document::printable;

/// A file that the page shows, and offers to save.
#[derive(Clone, Debug, Serialize)]
pub struct Attachment {
    /// What it is, such as "The patch".
    pub title: String,
    /// What to save it as.
    pub file_name: String,
    /// Its contents.
    pub text: String,
}

impl Attachment {
    /// A file with this title and name, unless `text` is empty.
    pub fn of(title: &str, file_name: &str, text: String) -> Option<Self> {
        (!text.is_empty()).then(|| Self {
            title: printable(title),
            file_name: file_name.into(),
            text,
        })
    }

    /// A link that saves it with no script and no request.
    pub(super) fn address(&self) -> String {
        format!(
            "data:text/plain;charset=utf-8,{}",
            utf8_percent_encode(&self.text, NON_ALPHANUMERIC)
        )
    }

    pub(super) fn lines(&self) -> Vec<String> {
        self.text.lines().map(|line| printable(&line.replace('\t', "    "))).collect()
    }
}
