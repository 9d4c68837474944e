//! `rollcast observe`: scores a real rollout.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rollcast::{BASE, Error, Observation, Observed};

use crate::output::{emit, tell};
use crate::progress::with_progress;
use crate::{args, files, inputs};

pub(crate) fn observe(args: &args::Observe) -> Result<(), Error> {
    if args.save.is_some() && args.against.as_deref() == Some(Path::new("-")) {
        return Err(Error::input("--save cannot rewrite a scenario from standard input")
            .with_hint("give --against a file"));
    }
    let listed = Observation::files_under(&args.files)?;
    let reads: Vec<&Path> = listed.iter().map(PathBuf::as_path).collect();
    let scenarios = inputs::load(args.against.as_slice(), &args.shared, &reads, &[&args.save])?;

    let mut observation = Observation::of(args.workload.as_deref(), args.group.as_deref())
        .between(args.since.as_deref(), args.until.as_deref())?;
    if let Some(scenario) = scenarios.first() {
        observation = observation.against(scenario, args.variant.as_deref().unwrap_or(BASE))?;
    }
    listed.iter().try_for_each(|path| observation.read_path(path))?;
    if args.cluster {
        let settle = Duration::from_secs(args.settle.into());
        files::until_interrupted(|stop| {
            observation.follow(args.context.as_deref(), settle, stop, &|news| tell("note", news))
        })?;
    }
    let folder = args.save.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let Observed { forecast, fitted } =
        with_progress(args.shared.options(&[]), |options| observation.score(options, folder))?;

    emit(&forecast, &args.shared.output)?;
    args.save.iter().try_for_each(|path| files::write(path, fitted.clone()?))
}
