//! Results to standard output and files; warnings to standard error.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use rayon::prelude::*;
use rollcast::{Depth, Error, Figure, Report, Review};

use crate::args::{Format, Output};
use crate::files;

/// Sends a result out in every form that was asked for.
pub(crate) fn emit(report: &impl Report, flags: &Output) -> Result<(), Error> {
    warn(&report.warnings());
    let is_coloured = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let format = match flags.format.unwrap_or_default() {
        Format::Table if is_coloured => rollcast::Format::ColourTable,
        Format::Table => rollcast::Format::Table,
        Format::Markdown => rollcast::Format::Markdown,
        Format::Json => rollcast::Format::Json,
        Format::Csv => rollcast::Format::Csv,
    };
    print(&report.text(format, if flags.all { Depth::Whole } else { Depth::Brief }))?;
    write_pictures(report, flags)
}

impl Output {
    pub(crate) fn is_for_every_run(&self) -> bool {
        self.all && matches!(self.format, Some(Format::Json | Format::Csv))
    }

    pub(crate) fn has_pictures(&self) -> bool {
        self.html.is_some() || self.plots.is_some()
    }
}

/// Fails now, and not after the work, if a file cannot be written.
pub(crate) fn prepare<'a>(
    flags: &Output,
    other_outputs: impl IntoIterator<Item = &'a Path>,
    inputs: &[&Path],
) -> Result<(), Error> {
    flags.plots.iter().try_for_each(|folder| files::create_folder(folder))?;
    let figures = flags.plots.as_deref().map(figures_in).transpose()?.unwrap_or_default();
    let others: Vec<&Path> = other_outputs.into_iter().collect();
    let named = flags.html.as_deref().into_iter().chain(others);
    let outputs: Vec<&Path> = named.chain(figures.iter().map(PathBuf::as_path)).collect();
    files::check_outputs(&outputs, inputs)
}

/// The files in `folder` that `--plots` wrote, going by their names.
fn figures_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_figure = |path: &PathBuf| {
        path.extension().is_some_and(|kind| kind == "svg" || kind == "png")
            && path.file_stem().and_then(OsStr::to_str).is_some_and(Review::is_figure_name)
    };
    Ok(files::list(folder)?.into_iter().filter(is_figure).collect())
}

pub(crate) fn write_pictures(report: &impl Report, flags: &Output) -> Result<(), Error> {
    if !flags.has_pictures() {
        return Ok(());
    }
    let review = report.review()?;
    flags.html.iter().try_for_each(|path| files::write(path, review.page()))?;
    let figures = review.figures();
    let Some(folder) = &flags.plots else { return Ok(()) };
    if !figures.iter().all(Figure::has_font) {
        tell(
            "warning",
            "the PNGs show boxes for letters that no font here has; the SVGs keep them",
        );
    }
    figures.par_iter().try_for_each(|figure| {
        files::write(&folder.join(format!("{}.svg", figure.name)), figure.svg())?;
        files::write(&folder.join(format!("{}.png", figure.name)), figure.png())
    })?;
    // An earlier result's figures would pass for this one's.
    let is_stale =
        |path: &&PathBuf| !figures.iter().any(|new| path.file_stem() == Some(new.name.as_ref()));
    figures_in(folder)?.iter().filter(is_stale).try_for_each(|path| files::remove(path))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    let mut stdout = AutoStream::always(io::stdout().lock());
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn tell(kind: &str, message: &str) {
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{kind}: {message}");
}

pub(crate) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell("warning", warning));
}
