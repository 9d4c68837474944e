//! The books of one run: what clients suffered, for how long and why, and what moved.
//!
//! A model tells the [`Ledger`] what happens to each *unit* (a bundle with clients, or a
//! partition): its outage windows, its shortfalls, the flow through its clients' queues, and its
//! duplicates and losses. The ledger keeps running totals, and a [`Timeline`] only when asked.

mod backlog;
mod downtime;
mod harms;
mod ids;
mod integrals;
mod ledger;
mod metric;
mod queue;
mod reasons;
mod scores;
mod sends;
pub mod timeline;
mod unit;
mod vocabulary;

pub use backlog::{Backlog, Limits, Toll};
pub use harms::{Harm, Harms, TierId, Why};
pub use ids::{GroupId, OwnerId, QueueId, UnitId};
pub use ledger::Ledger;
pub use metric::{Metric, Quantity, Role};
pub use queue::Flow;
pub use reasons::{Cause, Trigger};
pub use scores::{GroupScores, Metrics, Scores};
pub use timeline::Timeline;
