//! What a front end needs to edit a scenario, as `rollcast ui` does.

mod draft;
mod editing;
mod fields;
mod recognising;

pub use draft::Draft;
pub use fields::Field;
pub use rollcast_report::{REPLAY_SCRIPT, STYLE, quote};
