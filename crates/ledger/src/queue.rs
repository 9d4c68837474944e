//! One queue in which clients hold their sends.

use rollcast_engine::Time;

use crate::backlog::{Backlog, Limits};
use crate::harms::Why;
use crate::ids::{QueueId, UnitId};

/// What a queue is offered and what can leave it, until the next posting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    /// Messages a second that the application sends.
    pub offered: f64,
    /// Messages a second that can be served: 0 in an outage, infinite if nothing holds them up.
    pub capacity: f64,
    /// What holds them up. With `None` it is the cause of the unit's window or of its shortfall,
    /// at the moment at which a send fails.
    pub why: Option<Why>,
}

impl Flow {
    /// Nothing holds the sends up.
    pub const FREE: Self = Self { offered: 0.0, capacity: f64::INFINITY, why: None };
}

pub(crate) struct Queue {
    pub(crate) unit: UnitId,
    /// The unit's queue that was added before this one.
    pub(crate) next: Option<QueueId>,
    /// How many the unit had before.
    pub(crate) nth: u32,
    pub(crate) limits: Limits,
    pub(crate) flow: Flow,
    pub(crate) since: Time,
    pub(crate) backlog: Backlog,
}

impl Queue {
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.backlog.is_empty() && self.flow.offered <= self.flow.capacity
    }
}
