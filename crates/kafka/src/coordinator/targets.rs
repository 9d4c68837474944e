//! What the coordinator keeps for the whole of a consumer-protocol group.

use rollcast_engine::Time;

use crate::protocol::MemberId;

/// The state of the target assignment. Each member's part is in its seat.
pub(super) struct Targets {
    /// The group epoch for which it was computed.
    pub(super) epoch: i64,
    pub(super) computed: Option<Time>,
    /// When a recomputation that came too soon after the last may go ahead.
    pub(super) held_until: Time,
    /// Whether it has yet to ask for the heartbeat at which it is recomputed.
    pub(super) wants_heartbeat: bool,
    /// Whether each partition is assigned to someone, or still being revoked.
    pub(super) taken: Vec<bool>,
    /// Every member that awaits part of its target, and some that no longer do.
    pub(super) awaiting: Vec<MemberId>,
}

impl Default for Targets {
    fn default() -> Self {
        Self {
            epoch: 0,
            computed: None,
            held_until: Time::NEVER,
            wants_heartbeat: false,
            taken: Vec::new(),
            awaiting: Vec::new(),
        }
    }
}
