//! The runs behind a search: each is made once, here or on other machines, and remembered.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rollcast_ledger::Metric;
use rollcast_rollout::{Fix, Run};
use rollcast_scenario::{Diagnostic, Resolved};
use serde::{Deserialize, Serialize};

use crate::check::Check;
use crate::judge::{Judgement, Policy, Runs};
use crate::progress::{Progress, go_on};
use crate::result::Variant;
use crate::settings::{Settings, overrides};
use crate::study::Study;
use crate::subject::Subject;

/// Some runs of a study's first variant under some settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    settings: Settings,
    seed: u64,
    runs: std::ops::Range<u32>,
    /// The variant as it is, so that a worker with other files or another release is found out.
    scenario: String,
}

/// What a search keeps of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunScores {
    /// By the place of each in [`Metric::ALL`].
    metrics: Vec<Option<f64>>,
    /// What each check reads, the implied ones included.
    checked: Vec<f64>,
    /// The title and steps of each fix that its findings offer, and that needs nothing unknown.
    fixes: Vec<(String, Vec<Settings>)>,
    events: u64,
}

/// Makes runs somewhere else, with [`Study::work`] on the same scenario.
pub trait Workers: Sync {
    /// The scores of each job's runs, in order.
    fn work(&self, jobs: &[Job]) -> Result<Vec<Vec<RunScores>>, Diagnostic>;
}

impl Study<'_> {
    /// Does a job of a search that runs elsewhere.
    pub fn work(&self, job: &Job) -> Result<Vec<RunScores>, Diagnostic> {
        let subject = &self.subjects[0];
        if job.scenario != identity(subject)? {
            return Err(Diagnostic::new("this job is of another scenario or release of rollcast")
                .with_hint("give every worker the same files and the same release"));
        }
        work(subject, job, self.progress)
    }
}

fn identity(subject: &Subject) -> Result<String, Diagnostic> {
    Ok(format!("{} {}", env!("CARGO_PKG_VERSION"), subject.resolve(&[])?.hash))
}

fn all_checks(subject: &Subject) -> Vec<Check> {
    subject.checks.iter().cloned().chain(Check::implied(&subject.checks)).collect()
}

fn work(
    subject: &Subject,
    job: &Job,
    progress: &dyn Progress,
) -> Result<Vec<RunScores>, Diagnostic> {
    let (resolved, checks) = (subject.resolve(&overrides(&job.settings)?)?, all_checks(subject));
    let run = |index: u32| {
        go_on(progress)?;
        let outcome = resolved.simulation.run(Run::new(job.seed, index.into()));
        progress.advance();
        let fixes = outcome.findings.into_iter().flat_map(|finding| finding.fixes);
        Ok(RunScores {
            metrics: Metric::ALL.iter().map(|metric| outcome.scores.metrics.get(*metric)).collect(),
            checked: checks.iter().map(|check| check.measure().read(&outcome.scores)).collect(),
            fixes: fixes
                .filter(|fix| fix.needs.is_empty())
                .map(|fix| (fix.title, fix.steps))
                .collect(),
            events: outcome.events,
        })
    };
    job.runs.clone().into_par_iter().with_max_len(1).map(run).collect()
}

/// The first runs under some settings, summed up.
#[derive(Clone)]
pub(super) struct Scores {
    pub(super) variant: Variant,
    pub(super) runs: u32,
    /// The checks that fail.
    pub(super) failed: Vec<String>,
}

pub(super) struct Bench<'a> {
    pub(super) subject: &'a Subject<'a>,
    progress: &'a dyn Progress,
    workers: Option<&'a dyn Workers>,
    identity: String,
    checks: Vec<Check>,
    known: BTreeMap<(u64, Settings), Vec<RunScores>>,
    /// The work so far, in runs and in the events that they scheduled.
    pub(super) runs_made: u64,
    pub(super) events: u64,
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        subject: &'a Subject<'a>,
        progress: &'a dyn Progress,
        workers: Option<&'a dyn Workers>,
    ) -> Result<Self, Diagnostic> {
        let (identity, checks) = (identity(subject)?, all_checks(subject));
        Ok(Self {
            subject,
            progress,
            workers,
            identity,
            checks,
            known: BTreeMap::new(),
            runs_made: 0,
            events: 0,
        })
    }

    pub(super) fn resolve(&self, settings: &Settings) -> Result<Resolved, Diagnostic> {
        self.subject.resolve(&overrides(settings)?)
    }

    /// Makes those of the first `runs` that are still missing, for each of `wanted` at once.
    pub(super) fn simulate<'s>(
        &mut self,
        wanted: impl IntoIterator<Item = &'s Settings>,
        seed: u64,
        runs: u32,
    ) -> Result<(), Diagnostic> {
        let mut jobs: Vec<Job> = Vec::new();
        for settings in wanted {
            let made = self.known.get(&(seed, settings.clone())).map_or(0, Vec::len) as u32;
            if made < runs && jobs.iter().all(|job| job.settings != *settings) {
                let scenario = self.identity.clone();
                jobs.push(Job { settings: settings.clone(), seed, runs: made..runs, scenario });
            }
        }
        let count: u64 = jobs.iter().map(|job| job.runs.len() as u64).sum();
        self.progress.expect(count);
        let results = match self.workers.filter(|_| count > 0) {
            Some(workers) => {
                workers.work(&jobs).inspect(|_| (0..count).for_each(|_| self.progress.advance()))?
            }
            None => {
                (jobs.par_iter().with_max_len(1).map(|job| work(self.subject, job, self.progress)))
                    .collect::<Result<_, _>>()?
            }
        };
        let is_whole = |run: &RunScores| {
            (run.metrics.len(), run.checked.len()) == (Metric::COUNT, self.checks.len())
        };
        if !results.iter().map(Vec::len).eq(jobs.iter().map(|job| job.runs.len()))
            || !results.iter().flatten().all(is_whole)
        {
            return Err(Diagnostic::io(
                "the workers did not answer with the runs that were asked for",
            ));
        }
        self.runs_made += count;
        for (job, runs) in jobs.into_iter().zip(results) {
            self.events += runs.iter().map(|run| run.events).sum::<u64>();
            self.known.entry((seed, job.settings)).or_default().extend(runs);
        }
        Ok(())
    }

    fn first(&self, settings: &Settings, seed: u64, runs: u32) -> &[RunScores] {
        &self.known[&(seed, settings.clone())][..runs as usize]
    }

    /// Sums up the first `runs`, which have been made.
    pub(super) fn scores(&self, settings: &Settings, seed: u64, runs: u32) -> Scores {
        let made = self.first(settings, seed, runs);
        let applies =
            |metric: &&Metric| made.iter().any(|run| run.metrics[**metric as usize].is_some());
        let columns = Metric::ALL.iter().filter(applies).map(|metric| {
            let column = made.iter().map(|run| run.metrics[*metric as usize].unwrap_or_default());
            (metric.name(), column.collect::<Vec<_>>())
        });
        let failed = self.checks.iter().enumerate().filter(|(place, check)| {
            !check.holds_for(&made.iter().map(|run| run.checked[*place]).collect::<Vec<_>>())
        });
        let failed = failed.map(|(_, check)| check.text.clone()).collect();
        Scores { variant: Variant::from_samples("", columns), runs, failed }
    }

    /// The fixes that the findings of the first `runs` offer, one for each title.
    pub(super) fn fixes(&self, settings: &Settings, seed: u64, runs: u32) -> Vec<Fix> {
        let mut fixes: Vec<Fix> = Vec::new();
        for (title, steps) in self.first(settings, seed, runs).iter().flat_map(|run| &run.fixes) {
            if fixes.iter().all(|fix| fix.title != *title) {
                fixes.push(Fix { steps: steps.clone(), ..Fix::new(title) });
            }
        }
        fixes
    }
}

impl Scores {
    pub(super) fn mean(&self, metric: Metric) -> f64 {
        self.variant.mean(metric.name()).unwrap_or_default()
    }

    /// How it stands to as many runs on the same seed.
    pub(super) fn against(&self, base: &Self) -> Judgement {
        let [own, other] = [self, base].map(|scores| Runs {
            variant: &scores.variant,
            seed: 0,
            count: scores.runs,
        });
        Policy::USUAL.judge(own, other)
    }
}
