//! Where the repository keeps things.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A file or folder of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A file or folder of `truth/`.
pub fn truth(name: &str) -> PathBuf {
    repository("validation/truth").join(name)
}

/// Every recording in a folder of `truth/`, by the name of its case.
pub(crate) fn recordings<T: serde::de::DeserializeOwned>(
    folder: &str,
) -> Result<BTreeMap<String, T>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(truth(folder))? {
        let entry = entry?;
        if let Some(case) = entry.file_name().to_string_lossy().strip_suffix(".json") {
            let recording = serde_json::from_slice(&fs::read(entry.path())?);
            all.insert(case.into(), recording.with_context(|| format!("reading {case}"))?);
        }
    }
    Ok(all)
}
