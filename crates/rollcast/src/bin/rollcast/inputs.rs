//! All that can fail quickly, done before any long work.

use std::path::{Path, PathBuf};

use rollcast::{Error, Options, Scenario};

use crate::args::{Format, Shared, Threads};
use crate::output;

/// Reads the scenarios at `paths`, and makes sure that no output would replace them or the files
/// that the command also `reads`. It `writes` files beside the shared outputs.
pub(crate) fn load(
    paths: &[PathBuf],
    shared: &Shared,
    reads: &[&Path],
    writes: &[&Option<PathBuf>],
) -> Result<Vec<Scenario>, Error> {
    start(&shared.threads)?;
    let mut read: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    read.extend(reads);
    check_standard_input(&read)?;
    let scenarios = paths.iter().map(|path| Scenario::load_with(path, &shared.set));
    let scenarios: Vec<Scenario> = scenarios.collect::<Result<_, _>>()?;
    read.extend(scenarios.iter().flat_map(Scenario::files));
    output::prepare(&shared.output, writes.iter().filter_map(|path| path.as_deref()), &read)?;
    Ok(scenarios)
}

pub(crate) fn load_one(
    path: &PathBuf,
    shared: &Shared,
    writes: &[&Option<PathBuf>],
) -> Result<Scenario, Error> {
    Ok(load(std::slice::from_ref(path), shared, &[], writes)?.remove(0))
}

pub(crate) fn start(threads: &Threads) -> Result<(), Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.jobs.map_or(0, usize::from));
    pool.build_global().map_err(|error| Error::io(format!("cannot start threads: {error}")))
}

impl Shared {
    pub(crate) fn options<'a>(&self, variants: &'a [String]) -> Options<'a> {
        let Self { seed, runs, ref output, .. } = *self;
        let shows_namespaces =
            output.all || output.html.is_some() || matches!(output.format, Some(Format::Json));
        Options {
            seed,
            runs,
            variants,
            watcher: None,
            every_run: output.is_for_every_run(),
            totals_only: !shows_namespaces,
            illustrated: output.has_pictures(),
        }
    }
}

pub(crate) fn check_standard_input(paths: &[&Path]) -> Result<(), Error> {
    if paths.iter().filter(|path| **path == Path::new("-")).count() > 1 {
        return Err(Error::input("`-` is given twice, and standard input can be read only once")
            .with_hint("save one of them to a file"));
    }
    Ok(())
}

pub(crate) fn words(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
