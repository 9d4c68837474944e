//! Users' text as trees in which every value remembers where it came from, so that any later
//! stage can point at the line to change. It knows nothing of scenarios or simulations.

mod de;
mod diagnostic;
mod layout;
pub mod limits;
mod node;
mod overrides;
mod parse;
mod path;
mod reading;
mod scalar;
mod source;
mod splice;
mod suggest;
mod text;

pub use de::keys_of;
pub use diagnostic::{Diagnostic, Fault};
pub use layout::Layout;
pub use node::{Entry, Node, Value};
pub use overrides::Override;
pub use parse::{Duplicates, parse_all, parse_one};
pub use path::{Path, Step};
pub use scalar::{parse_bool, parse_number, quote};
pub use source::{Origin, Saved, Source};
pub use splice::{Address, Obstacle, Splice, block_yaml, splice, with_value};
pub use suggest::{closest, slip_for, squash, suggest};
pub use text::{looks_secret, printable};
