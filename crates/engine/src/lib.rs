//! The domain-free core of the simulation: integer time, an ordered event queue, tickers, and
//! random draws that are pure functions of their keys.

mod draw;
mod id;
mod id_set;
mod mailbox;
mod queue;
mod ticker;
mod time;
mod timing;

pub use draw::{Draw, Draws, Stream, stable_hash};
pub use id::{Id, Table};
pub use id_set::IdSet;
pub use mailbox::Mailbox;
pub use queue::{Queue, Rank};
pub use ticker::Ticker;
pub use time::{Span, Time};
pub use timing::Timing;
