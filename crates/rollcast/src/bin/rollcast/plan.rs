//! `rollcast plan`, and how it hands its runs to other machines.

use std::io;

use rollcast::{Error, Workers};

use crate::inputs::{load_one, words};
use crate::output::{emit, print, tell};
use crate::progress::with_progress;
use crate::{args, files};

/// Says whether a plan passes the checks.
pub(crate) fn plan(args: &args::Plan) -> Result<bool, Error> {
    let writes = [&args.save, &args.patch, &args.runbook];
    let scenario = load_one(&args.file, &args.shared, &writes)?;
    let options = args.shared.options(args.variant.as_slice());
    if let Some(job) = &args.job {
        return print(&(scenario.compare().with(options).work(job)? + "\n")).map(|()| true);
    }
    let plan = with_progress(options, |options| {
        let workers = args.delegate.then_some(&Caller as &dyn Workers);
        scenario.compare().with(options).plan_on(workers, &words(&args.vary), &words(&args.keep))
    })?;
    if args.delegate {
        print("[]\n")?;
    }
    emit(plan.forecast(), &args.shared.output)?;

    let passed = plan.forecast().passed();
    if !passed && writes.iter().any(|path| path.is_some()) {
        tell("warning", "no plan passes the checks, so the files hold the one that comes nearest");
    }
    args.save.iter().try_for_each(|path| files::write(path, plan.scenario()))?;
    if let Some(path) = &args.patch {
        files::write(path, plan.patch())?;
        plan.by_hand().iter().for_each(|sentence| tell("warning", sentence));
        if plan.patch().is_empty() && plan.by_hand().is_empty() {
            tell("note", "the patch is empty: the plan changes none of your files");
        }
    }
    args.runbook.iter().try_for_each(|path| files::write(path, plan.runbook()?))?;
    Ok(passed)
}

/// The program that started this one: it gets a line of jobs, and answers with a line of scores.
struct Caller;

impl Workers for Caller {
    fn work(&self, jobs: &str) -> Result<String, Error> {
        print(&format!("{jobs}\n"))?;
        let mut line = String::new();
        let read = io::stdin().read_line(&mut line);
        read.map(|_| line).map_err(|error| Error::io(format!("the jobs got no answer: {error}")))
    }
}
