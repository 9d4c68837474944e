use schemars::JsonSchema;
use serde::Deserialize;

/// What SIGTERM does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnSigterm {
    /// The process hands its work over, and closes.
    #[default]
    Graceful,
    /// Nothing, as when a shell swallows it.
    Ignored,
    /// The process exits at once. It hands nothing over, and leaves its session open.
    Exit,
}
