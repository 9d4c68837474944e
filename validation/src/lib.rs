//! Checks the models against recordings of the real systems, which are kept in `truth/`.

pub mod assignors;

use std::path::{Path, PathBuf};

/// A file or folder of `truth/`.
pub fn truth(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("truth").join(name)
}
