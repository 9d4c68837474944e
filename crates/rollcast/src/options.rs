use rollcast_scenario::MAX_RUNS;
use rollcast_study::{Progress, Sampling, Study};

use crate::error::Error;

/// What every job that simulates can be told. The default is what the scenario says.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The seed, in place of the scenario's.
    pub seed: Option<u64>,
    /// The runs of each variant, in place of the scenario's number.
    pub runs: Option<u32>,
    /// The variants to take, if not all. The first stands in for the base.
    pub variants: &'a [String],
    /// Hears of each run, and can stop the job.
    pub watcher: Option<&'a dyn Progress>,
    /// Keeps every run's scores at each point of a sweep, and of each namespace.
    pub every_run: bool,
    /// Drops each namespace's scores from a sweep's points, which saves memory.
    pub totals_only: bool,
    /// Makes the timelines, the patch and the runbook of the [`Review`](crate::Review) too.
    pub illustrated: bool,
}

impl<'a> Options<'a> {
    /// The most that `runs` may be.
    pub const MAX_RUNS: u32 = MAX_RUNS;

    pub(crate) fn sampling(&self) -> Result<Sampling, Error> {
        if self.runs.is_some_and(|runs| !(1..=MAX_RUNS).contains(&runs)) {
            return Err(Error::input(format!("use from 1 to {MAX_RUNS} runs")));
        }
        Ok(Sampling { seed: self.seed, runs: self.runs })
    }

    pub(crate) fn apply(&self, study: Study<'a>) -> Result<Study<'a>, Error> {
        let study = study.only(self.variants)?.reporting_to(self.watcher.unwrap_or(&()));
        let study = if self.every_run { study.keeping_runs() } else { study };
        Ok(if self.totals_only { study.without_namespaces() } else { study })
    }
}
