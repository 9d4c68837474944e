//! Output files, which are either whole or untouched.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rollcast::Error;
use same_file::Handle;
use tempfile::NamedTempFile;

/// The status of a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// While this is false, Ctrl-C only sets it.
static INTERRUPTED_ONCE: AtomicBool = AtomicBool::new(true);

/// Held while a draft exists.
fn drafting() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C wait for a file that is being written, and for nothing else.
pub(crate) fn exit_cleanly_on_interrupt() {
    // A signal that is ignored, as under nohup, refuses the handler and should stay ignored.
    let _ = ctrlc::try_set_handler(|| {
        if !INTERRUPTED_ONCE.swap(true, Ordering::Relaxed) {
            return;
        }
        let _no_draft = drafting();
        std::process::exit(INTERRUPTED);
    });
}

/// Lets the first Ctrl-C end `work` alone, by the flag that it is given.
pub(crate) fn until_interrupted<T>(work: impl FnOnce(&AtomicBool) -> T) -> T {
    INTERRUPTED_ONCE.store(false, Ordering::Relaxed);
    let result = work(&INTERRUPTED_ONCE);
    INTERRUPTED_ONCE.store(true, Ordering::Relaxed);
    result
}

/// Makes a folder, or refuses one that takes no files.
pub(crate) fn create_folder(path: &Path) -> Result<(), Error> {
    let _drafting = drafting();
    let attempt = fs::create_dir_all(path).and_then(|()| draft_in(path));
    attempt.map(drop).map_err(|error| cannot_write(path, &error))
}

/// Refuses `outputs` that cannot be written, or that would replace an input or each other.
pub(crate) fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<(), Error> {
    for (index, &path) in outputs.iter().enumerate() {
        let is_among =
            |others: &[&Path]| !is_stream(path) && others.iter().any(|o| real(o) == real(path));
        let is_redirected = |stream: io::Result<Handle>| {
            path.is_file() && stream.is_ok_and(|s| Handle::from_path(path).is_ok_and(|h| h == s))
        };
        let reads_standard_input = inputs.contains(&Path::new("-"));
        let fault = if path == Path::new("-") || is_redirected(Handle::stdout()) {
            "would be standard output, where the result goes"
        } else if is_among(inputs) || reads_standard_input && is_redirected(Handle::stdin()) {
            "is an input, and would be lost"
        } else if is_among(&outputs[..index]) {
            "is named for two outputs, and one would be lost"
        } else {
            check_writable(path)?;
            continue;
        };
        return Err(Error::input(format!("`{}` {fault}", path.display()))
            .with_hint("name another file for the output"));
    }
    Ok(())
}

fn check_writable(path: &Path) -> Result<(), Error> {
    let target = real(path);
    let _drafting = drafting();
    let attempt = match target.is_dir() {
        true => Err(io::ErrorKind::IsADirectory.into()),
        false if is_stream(path) => Ok(()),
        false => draft_beside(&target).map(drop),
    };
    attempt.map_err(|error| cannot_write(path, &error))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let written =
        if is_stream(path) { fs::write(path, contents) } else { replace(path, contents.as_ref()) };
    written.map_err(|error| cannot_write(path, &error))
}

/// The plain files in `folder`.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).map_err(|error| cannot_write(folder, &error))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect())
}

pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    fs::remove_file(path).map_err(|error| cannot_write(path, &error))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (_drafting, target) = (drafting(), real(path));
    let mut draft = draft_beside(&target)?;
    draft.write_all(contents)?;
    if let Ok(old) = fs::metadata(&target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}

fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    draft_in(target.parent().unwrap_or(Path::new("")))
}

fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    // `create_new` gives the usual permissions, where tempfile's own would be private.
    tempfile::Builder::new().prefix(".rollcast-").make_in(folder, |path| fs::File::create_new(path))
}

/// A symbolic link is written through, and not replaced.
fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}

/// A device or a pipe, which cannot be replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::io(format!("cannot write {}: {error}", path.display()))
}
