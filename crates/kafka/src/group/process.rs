//! What the model keeps of one process of the application.

use std::ops::Range;

use rollcast_engine::Time;
use rollcast_ledger::Trigger;

use crate::protocol::MemberId;
use crate::sets::Partitions;

#[derive(Default)]
pub(super) struct Process {
    pub(super) state: ProcessState,
    pub(super) members: Range<u32>,
    pub(super) first_poll: Time,
    /// Whether it has begun to pass its probes.
    pub(super) has_come_up: bool,
    /// Whether it now fails them again.
    pub(super) is_unhealthy: bool,
    /// Why it stops, once it does.
    pub(super) trigger: Option<Trigger>,
    /// The partitions that the coordinator still keeps for each of its ended members.
    pub(super) left_behind: Vec<(MemberId, Partitions)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ProcessState {
    #[default]
    Absent,
    Starting,
    Running,
    Closing,
}

impl Process {
    pub(super) fn is_starting(&self) -> bool {
        self.state == ProcessState::Starting
    }
}
