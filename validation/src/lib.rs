//! Checks the models against recordings of the real systems, which are kept in `truth/`.

pub mod assignors;
mod comparison;
mod dice;
mod files;
pub mod kafka;
pub mod kafka_brokers;
mod plot;
pub mod pulsar;
pub mod replay;
pub mod shedders;
pub mod stack;
mod trial;

pub use comparison::{Comparison, Tolerance, markdown_table, median_error};
pub use dice::Dice;
pub use files::{repository, truth};
pub use plot::scatter_svg;
pub use trial::{Runs, Trial};
