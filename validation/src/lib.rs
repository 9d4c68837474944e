//! Checks the models against recordings of the real systems, which are kept in `truth/`.

pub mod assignors;
mod comparison;
pub mod kafka;
mod plot;
mod trial;

use std::path::{Path, PathBuf};

pub use comparison::{Comparison, Tolerance, markdown_table, median_error};
pub use plot::scatter_svg;
pub use trial::{Runs, Trial};

/// A file or folder of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A file or folder of `truth/`.
pub fn truth(name: &str) -> PathBuf {
    repository("validation/truth").join(name)
}
