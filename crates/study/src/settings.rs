//! Settings as a result holds them, and as a command line spells them.

use rollcast_scenario::{Diagnostic, Override};
use serde_json::Value;

use crate::result::Named;

/// A setting's value as one would type it after `PATH=`.
pub fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The reverse of [`spell`]. What JSON would respell, such as `2.10`, stays text.
pub(crate) fn value_of(text: &str) -> Value {
    let spelled_alike = |value: &Value| !value.is_string() && spell(value) == text;
    serde_json::from_str(text).ok().filter(spelled_alike).unwrap_or_else(|| text.into())
}

/// `settings` as overrides, whose errors point at `origin`.
pub(crate) fn overrides(
    origin: &str,
    settings: &Named<Value>,
) -> Result<Vec<Override>, Diagnostic> {
    settings.iter().map(|(path, value)| Override::from_yaml(origin, path, &spell(value))).collect()
}
