//! `rollcast check`.

use std::path::{Path, PathBuf};

use rollcast::{Check, Error, Forecast, Rules};

use crate::args::{self, Format};
use crate::files;
use crate::inputs::{check_standard_input, start};
use crate::output::{self, emit, tell};
use crate::progress::with_progress;

/// Prints the result. If a file was refused, that is the error, once the others are told of.
pub(crate) fn check(args: &args::Check) -> Result<Forecast, Error> {
    start(&args.shared.threads)?;
    let named = args.files.iter().chain(&args.baseline).chain(&args.policy);
    let mut read: Vec<&Path> = named.map(PathBuf::as_path).collect();
    check_standard_input(&read)?;
    let rules = Rules {
        set: &args.shared.set,
        policy: args.policy.as_deref(),
        before: args.before.as_deref(),
        baseline: args.baseline.as_deref(),
        tolerance: args.tolerance,
    };
    let check = Check::load(&args.files, rules)?;
    read.extend(check.files());
    output::prepare(&args.shared.output, args.junit.as_deref(), &read)?;

    let options = args.shared.options(&args.only.variants);
    let forecast = with_progress(options, |options| check.run(options))?;
    emit(&forecast, &args.shared.output)?;
    // Programs read these formats, and the log of a pipeline should still say why it failed.
    if matches!(args.shared.output.format, Some(Format::Json | Format::Csv)) {
        for (failure, replay) in forecast.failures() {
            tell("failed", &failure);
            replay.iter().for_each(|command| tell("  replay", command));
        }
    }
    args.junit.iter().try_for_each(|path| files::write(path, forecast.to_junit()))?;
    check.refused().next().map_or(Ok(forecast), Err)
}
