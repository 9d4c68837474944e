//! The search for the best way to roll out, here or on other machines.

use rollcast_report::{Attachment, Pictures};
use rollcast_scenario::{BASE, Diagnostic};
use rollcast_study::{Job, PlanOptions, Planned, RunScores};

use crate::comparison::Comparison;
use crate::error::Error;
use crate::forecast::Forecast;
use crate::grid::axes;

/// The best way to roll out that a search found, and all that is needed to carry it out.
#[derive(Clone, Debug)]
pub struct Plan {
    forecast: Forecast,
    scenario: String,
    patch: String,
    by_hand: Vec<String>,
    runbook: Result<String, Error>,
}

/// Other machines, which simulate the candidates of a search.
pub trait Workers: Sync {
    /// Takes a JSON list of jobs, and gives a JSON list of what [`Comparison::work`] makes of each.
    fn work(&self, jobs: &str) -> Result<String, Error>;
}

impl Comparison<'_> {
    /// Searches for the best way to roll the base out, as `rollcast plan` does: among the axes, or
    /// with none among all that an operator can change but for the paths to `keep`.
    ///
    /// ```
    /// let scenario = rollcast::Scenario::from_yaml("kafka: {replicas: 3}")?;
    /// let plan = scenario.compare().runs(10).plan(&["kubernetes.minReadySeconds=0,60"], &[])?;
    /// assert_eq!(plan.changes(), [("kubernetes.minReadySeconds", "60".to_owned())]);
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn plan(self, vary: &[&str], keep: &[&str]) -> Result<Plan, Error> {
        self.plan_on(None, vary, keep)
    }

    /// The same, with the candidates simulated by `workers`, if there are any.
    pub fn plan_on(
        self,
        workers: Option<&dyn Workers>,
        vary: &[&str],
        keep: &[&str],
    ) -> Result<Plan, Error> {
        let keep: Vec<String> = keep.iter().map(ToString::to_string).collect();
        let in_json = workers.map(InJson);
        let workers = in_json.as_ref().map(|workers| workers as _);
        let options = PlanOptions { vary: &axes(vary)?, keep: &keep, workers };
        Plan::new(self.study()?.first_alone().plan(options)?, self.options.illustrated)
    }

    /// Does one job of a search that runs elsewhere, on the same scenario. Both texts are JSON.
    pub fn work(self, job: &str) -> Result<String, Error> {
        let job: Job = serde_json::from_str(job).map_err(|error| {
            Error::input(format!("this is no job of `plan --delegate`: {error}"))
        })?;
        Ok(serde_json::to_string(&self.study()?.work(&job)?).expect("scores are plain data"))
    }
}

struct InJson<'a>(&'a dyn Workers);

impl rollcast_study::Workers for InJson<'_> {
    fn work(&self, jobs: &[Job]) -> Result<Vec<Vec<RunScores>>, Diagnostic> {
        let jobs = serde_json::to_string(jobs).expect("jobs are plain data");
        serde_json::from_str(&self.0.work(&jobs).map_err(|error| error.0)?)
            .map_err(|error| Diagnostic::io(format!("the jobs got no answer: {error}")))
    }
}

impl Plan {
    fn new(planned: Planned, illustrated: bool) -> Result<Self, Error> {
        let runbook = planned.saved().and_then(|saved| rollcast_runbook::script(&saved, BASE));
        let Planned { forecast, study, scenario, patch, by_hand } = planned;
        let mut forecast = Forecast::new(forecast);
        if illustrated {
            let files = [
                Attachment::of("The planned scenario", "planned.yaml", scenario.clone()),
                Attachment::of("The patch", "rollout.patch", patch.clone()),
                Attachment::of("The runbook", "runbook.sh", runbook.clone().unwrap_or_default()),
            ];
            let pictures = Pictures::of(&forecast.scores, Some(&study))?;
            forecast = forecast.illustrated(pictures, files.into_iter().flatten().collect());
        }
        Ok(Self { forecast, scenario, patch, by_hand, runbook: runbook.map_err(Error) })
    }

    /// The scores of `base` (today's rollout), `planned` and `next-rollout`.
    pub fn forecast(&self) -> &Forecast {
        &self.forecast
    }

    /// Each path that it changes, with the value as `--set` takes it.
    pub fn changes(&self) -> Vec<(&str, String)> {
        let changes = self.forecast.scores.plan.iter().flat_map(|plan| &plan.changes);
        changes.map(|(path, value)| (path.as_str(), rollcast_study::spell(value))).collect()
    }

    /// The text of a scenario whose base is the planned rollout.
    pub fn scenario(&self) -> &str {
        &self.scenario
    }

    /// A diff of the files under `from`, for `patch -p1` in the scenario's folder.
    pub fn patch(&self) -> &str {
        &self.patch
    }

    /// A sentence for each change that is not in the patch.
    pub fn by_hand(&self) -> &[String] {
        &self.by_hand
    }

    /// A bash script that carries the rollout out, unless no script can.
    pub fn runbook(&self) -> Result<&str, Error> {
        self.runbook.as_deref().map_err(Clone::clone)
    }
}
