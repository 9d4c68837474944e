//! What the application thread is doing.

use rollcast_engine::Time;

use super::batch::{Batch, Steady};
use super::message::HoldUp;
use crate::sets::Partitions;

pub(super) enum Thread {
    /// Inside `poll()`, or streaming: it acts on news at once.
    Polling,
    Away(Absence),
    Steady(Steady),
}

/// A stretch outside `poll()`.
pub(super) struct Absence {
    pub(super) task: Task,
    pub(super) until: Time,
    /// When `max.poll.interval.ms` runs out, if it does before the end.
    pub(super) timeout: Time,
}

pub(super) enum Task {
    Batch {
        batch: Batch,
        drains_at: Time,
        stalled_until: Option<Time>,
    },
    /// A rebalance callback, after which these partitions are served.
    Callback(Option<Partitions>),
}

impl Thread {
    pub(super) fn is_polling(&self) -> bool {
        matches!(self, Self::Polling)
    }

    /// When the batch in hand ends.
    pub(super) fn batch_end(&self) -> Option<Time> {
        match self {
            Self::Away(Absence { task: Task::Batch { .. }, until, .. }) => Some(*until),
            _ => None,
        }
    }

    /// The batch in hand.
    pub(super) fn batch(&self) -> Option<Batch> {
        match self {
            Self::Away(Absence { task: Task::Batch { batch, .. }, .. }) => Some(*batch),
            _ => None,
        }
    }

    /// What keeps it from processing any record, and the partitions that it does not yet serve.
    pub(super) fn hold_up(&self) -> Option<(HoldUp, &[u32])> {
        let Self::Away(Absence { task, .. }) = self else { return None };
        match task {
            Task::Batch { stalled_until, .. } => stalled_until.map(|_| (HoldUp::Stalled, &[][..])),
            Task::Callback(Some(gained)) => Some((HoldUp::WarmingUp, gained)),
            Task::Callback(None) => Some((HoldUp::Rebalancing, &[])),
        }
    }

    /// Whether it is away for anything but an ordinary batch.
    pub(super) fn is_held_up(&self) -> bool {
        !matches!(
            self,
            Self::Polling
                | Self::Steady(_)
                | Self::Away(Absence {
                    task: Task::Batch { stalled_until: None, .. },
                    timeout: Time::NEVER,
                    ..
                })
        )
    }
}
