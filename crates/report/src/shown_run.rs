//! A run that a page replays, and why it was picked.

use rollcast_study::Replay;

#[derive(Debug)]
pub(crate) struct ShownRun {
    pub(crate) kind: RunKind,
    pub(crate) replay: Replay,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunKind {
    /// It has the median downtime.
    Typical,
    /// One run in 20 has a longer delay.
    Bad,
    /// The user asked for it.
    Chosen,
    /// It is a real rollout.
    Observed,
}
