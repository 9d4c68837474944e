//! Results for programs.

use serde::Serialize;

/// The whole of a result, or of a story.
pub fn json(result: &impl Serialize) -> String {
    serde_json::to_string_pretty(result).expect("all keys are strings") + "\n"
}
