//! What `check` says of a change to the files.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::verdict::Change;

/// A setting that differs from the old files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Edit {
    /// The workload.
    pub service: String,
    /// The setting.
    pub path: String,
    /// Its old value. Null is unset.
    pub from: Value,
    /// Its new value.
    pub to: Value,
    /// The file and line.
    pub place: String,
    /// The variant that it makes fail, if any.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub variant: String,
    /// Whether that is the rollout that ships it, and later deploys are unharmed.
    pub is_in_shipping: bool,
    /// That variant's harms, each `from` without this edit `to` with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub harms: Vec<Change>,
    /// A check that holds without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaks: Option<String>,
}

/// An edited line that changes nothing that is modelled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unmodelled {
    /// The file and line.
    pub place: String,
    /// Its key.
    pub key: String,
}

/// A file or workload that could not be checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// Its name.
    pub name: String,
    /// The file, the line, the fault and a hint.
    pub message: String,
}
