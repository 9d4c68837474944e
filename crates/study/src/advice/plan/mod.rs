//! The best way to roll out, among all that an operator can change.

mod contest;
mod route;
mod search;
mod space;

use std::cmp::Ordering;

use rollcast_ledger::{Metric, Role};
use rollcast_scenario::{BASE, Diagnostic, Resolved, Scenario, Source, printable};

use self::contest::{Finalist, Without, is_better};
use self::route::Route;
use self::search::Search;
use self::space::Space;
use super::bench::{Bench, Workers};
use super::everyday;
use super::shipping::{commit, is_a_deploy, tier_to_roll};
use crate::axis::Axis;
use crate::judge::{Policy, harm_removed};
use crate::result::{
    Alternative, Change, Decision, Forecast, HEADLINE, Plan, Remedy, Step, Variant,
};
use crate::settings::{Settings, as_json, overrides};
use crate::study::Study;
use crate::subject::Subject;
use crate::trial::Trial;
use crate::words::{after_colon, amount, several, told};

/// The variants of a plan's result, after today's.
const PLANNED: &str = "planned";
const NEXT_ROLLOUT: &str = "next-rollout";

/// What a plan may change.
#[derive(Clone, Copy, Default)]
pub struct PlanOptions<'a> {
    /// The settings and values to choose from, in place of those that the model lists.
    pub vary: &'a [Axis],
    /// Paths that it must leave as they are.
    pub keep: &'a [String],
    /// Where its candidates are simulated, if not here.
    pub workers: Option<&'a dyn Workers>,
}

/// A plan, and all that is needed to carry it out.
pub struct Planned<'a> {
    /// Today's rollout, the planned one and the next, with the plan under `plan`.
    pub forecast: Forecast,
    /// Those three, to replay their runs.
    pub study: Study<'a>,
    /// A scenario whose base is the planned rollout, and whose variant is the next.
    pub scenario: String,
    /// A diff of the files under `from`, for `patch -p1` in the scenario's folder. It may be empty.
    pub patch: String,
    /// A sentence for each change that is not in the patch.
    pub by_hand: Vec<String>,
}

impl Planned<'_> {
    /// [`scenario`](Self::scenario), read back.
    pub fn saved(&self) -> Result<Scenario, Diagnostic> {
        Scenario::from_files(Source::new("the plan", &self.scenario), &[], &[])
    }
}

impl<'a> Study<'a> {
    /// Searches for the best way to roll out the first variant.
    pub fn plan(&self, options: PlanOptions) -> Result<Planned<'a>, Diagnostic> {
        let progress = self.progress;
        let subject = &self.subjects[0];
        let resolved = subject.resolve(&[])?;
        // A check that does not apply is refused now, and not after the search.
        Trial::new(subject, &[])?.extended(1, progress)?;
        let bench = Bench::new(subject, progress, options.workers)?;
        let space = Space::new(&bench, &resolved, options.vary, options.keep)?;
        let mut search = Search::new(bench, space, &resolved)?;
        let today = search.start()?;
        let (best, cheaper) = best_and_cheaper(&mut search, &today)?;

        let route = &best.candidate.route;
        let next = next_rollout(route, &resolved);
        let study = self.side_by_side(route, &next)?;
        let mut forecast = study.clone().reporting_to(progress).compare_without_rivals(1)?;
        let mut plan = Plan {
            changes: as_json(&route.in_place)?,
            reasons: reasons(&mut search, &best, &resolved)?,
            steps: steps(&mut search, &best)?,
            alternatives: cheaper
                .iter()
                .map(|(title, plan)| alternative(title, plan, &today))
                .collect::<Result<_, _>>()?,
            fault_rates: if search.weighed_faults { everyday::rates() } else { Vec::new() },
            runs_simulated: search.bench.runs_made + study.runs_per_point(),
            ..Plan::default()
        };
        let judgement = Policy::USUAL.judge(
            forecast.runs_of(&forecast.variants[2]),
            forecast.runs_of(&forecast.variants[0]),
        );
        (plan.gains, plan.costs) = (judgement.gains, judgement.costs);
        plan.met =
            best.failures == 0 && forecast.variants[1..].iter().all(|variant| !variant.is_no_go());
        if search.ran_out {
            forecast.warnings.push("the search stopped at its limit of work, so a better plan may exist; narrow it with --keep or --vary".into());
        }

        let commit = subject.scenario.commit(subject.variant, &overrides(&route.in_place)?)?;
        conclude(&mut forecast, plan, &subject.name);
        let scenario = saved(subject, route, &next, &resolved)?;
        Ok(Planned {
            forecast,
            scenario,
            study,
            patch: with_warning(commit.patch, route),
            by_hand: commit.by_hand,
        })
    }

    /// Today's rollout, the planned one and the next, on a fresh seed.
    fn side_by_side(&self, route: &Route, next: &Settings) -> Result<Self, Diagnostic> {
        let today = self.subjects[0].on_later_seed(1);
        let named = |name: &str, settings: &Settings| {
            Ok::<_, Diagnostic>(Subject { name: name.into(), ..today.with(settings)? })
        };
        let subjects = vec![
            named(BASE, &Settings::new())?,
            named(PLANNED, &route.planned)?,
            named(NEXT_ROLLOUT, next)?,
        ];
        Ok(Self { subjects, ..*self })
    }
}

/// What to commit first. A later step must not be committed before the one before it has shipped.
fn first_change(route: &Route) -> Settings {
    let later = |path: &String| {
        route.steps.iter().skip(1).flat_map(|(step, _)| step).any(|(other, _)| other == path)
    };
    let first = route.steps.first().map(|(step, _)| step.clone()).unwrap_or_default();
    let at_once = route
        .in_place
        .iter()
        .filter(|(path, _)| !later(path) && first.iter().all(|(other, _)| other != path));
    at_once.cloned().chain(first.iter().cloned()).collect()
}

/// `patch` skips the text above a diff, and a reviewer reads it first.
fn with_warning(patch: String, route: &Route) -> String {
    let steps: Vec<_> =
        route.steps.iter().map(|(step, _)| step).filter(|step| !step.is_empty()).collect();
    if patch.is_empty() || steps.len() < 2 {
        return patch;
    }
    let spelled = |step: &Settings| {
        step.iter().map(|(path, value)| format!("{path}={value}")).collect::<Vec<_>>().join(", ")
    };
    let lines = (1..)
        .zip(steps)
        .map(|(number, step)| format!("#   {number}. {}\n", printable(&spelled(step))));
    format!(
        "# This is where the plan ends. Do not ship it in one rollout, but in these:\n{}{patch}",
        lines.collect::<String>()
    )
}

type Titled = (&'static str, Finalist);

/// The best plan, and the best that do with less, each under its title.
fn best_and_cheaper(
    search: &mut Search,
    today: &Finalist,
) -> Result<(Finalist, Vec<Titled>), Diagnostic> {
    let mut path = search.climb(today, Without::Nothing)?;
    let first = path.get(1).filter(|first| first.candidate.choices.len() == 1).cloned();
    let mut best =
        search.pruned(path.pop().expect("it starts at today's"), today, Without::Nothing)?;
    let mut cheaper = Vec::new();
    for (title, without) in [
        ("With no temporary pods", Without::TemporaryPods),
        ("With no new settings to ship", Without::NewSettings),
    ] {
        if without.is_met_by(&best) {
            continue;
        }
        let found = search.climb(today, without)?.pop().expect("it starts at today's");
        let found = search.pruned(found, today, without)?;
        // A climb can end on a lesser peak, so what was meant as second best may be the best.
        if without.is_met_by(&found) && !is_better(&best, &found, today, Without::Nothing) {
            best = found;
        } else if without.is_met_by(&found) {
            cheaper.push((title, found));
        }
    }
    cheaper.extend(first.map(|first| ("With one change", first)));
    let mut shown = vec![best.candidate.route.in_place.clone()];
    cheaper.retain(|(title, plan)| {
        let settings = &plan.candidate.route.in_place;
        let is_new = !shown.contains(settings)
            && (!settings.is_empty() || *title == "With no temporary pods");
        shown.push(settings.clone());
        is_new
    });
    Ok((best, cheaper))
}

/// Each change, with what the plan would lose without it.
fn reasons(
    search: &mut Search,
    best: &Finalist,
    today: &Resolved,
) -> Result<Vec<Remedy>, Diagnostic> {
    let mut reasons = Vec::new();
    for choice in &best.candidate.choices {
        let judgement = search.without(best, &choice.knob)?.map(|lesser| {
            let [next, planned] =
                [best.next.against(&lesser.next), best.planned.against(&lesser.planned)];
            let mut judgement = if next.gains.is_empty() { planned } else { next };
            if judgement.gains.is_empty() {
                judgement.gains = checks_mended(best, &lesser);
            }
            judgement
        });
        let (judgement, mut changes) = (judgement.unwrap_or_default(), choice.fix.overrides());
        changes.retain(|change| best.candidate.route.in_place.contains(change));
        reasons.push(Remedy {
            title: choice.fix.title.clone(),
            after_next_rollout: changes.iter().any(|(path, _)| tier_to_roll(path, today).is_some()),
            changes: as_json(&changes)?,
            gains: judgement.gains,
            costs: judgement.costs,
            needs: choice.fix.needs.clone(),
            steps: Vec::new(),
        });
    }
    reasons.sort_by(|a, b| {
        harm_removed(&b.gains).partial_cmp(&harm_removed(&a.gains)).unwrap_or(Ordering::Equal)
    });
    Ok(reasons)
}

/// The metrics whose checks `plan` passes and `lesser` fails, though no client feels them.
fn checks_mended(plan: &Finalist, lesser: &Finalist) -> Vec<Change> {
    let mended = lesser.next.failed.iter().filter(|check| !plan.next.failed.contains(check));
    let metrics = mended.filter_map(|check| Metric::from_name(check.split(['.', '[']).next()?));
    let change = |metric: Metric| Change {
        metric: metric.name().into(),
        statistic: "mean".into(),
        from: lesser.next.mean(metric),
        to: plan.next.mean(metric),
    };
    metrics.map(change).collect()
}

fn steps(search: &mut Search, best: &Finalist) -> Result<Vec<Step>, Diagnostic> {
    let (route, bench) = (&best.candidate.route, &mut search.bench);
    let (seed, runs) = (bench.subject.seed, best.planned.runs);
    let mut all = route.steps.clone();
    if all.is_empty() && !route.in_place.is_empty() {
        all.push((Settings::new(), route.planned.clone()));
    }
    if let Some((first, _)) = all.first_mut() {
        *first = first_change(route);
    }
    bench.simulate(all.iter().map(|(_, rollouts)| rollouts), seed, runs)?;
    let (mut steps, mut so_far) = (Vec::new(), 0.0);
    for (changes, rollouts) in &all {
        let downtime = bench.scores(rollouts, seed, runs).mean(Metric::DowntimeSeconds);
        let (snippets, remarks) = commit(bench.subject, changes)?;
        let strategy = changes
            .iter()
            .find(|change| change.0 == "rollout.strategy" && !route.in_place.contains(change));
        steps.push(Step {
            changes: as_json(changes)?,
            strategy: strategy.map(|(_, name)| name.clone()),
            downtime_seconds: (downtime - so_far).max(0.0),
            snippets,
            remarks,
        });
        so_far = downtime;
    }
    Ok(steps)
}

fn alternative(title: &str, plan: &Finalist, today: &Finalist) -> Result<Alternative, Diagnostic> {
    let judgement = plan.next.against(&today.next);
    let drops = [Metric::LostMessages, Metric::SkippedMessages, Metric::FailedSends];
    let is_lossy = [&plan.next, &plan.planned]
        .iter()
        .any(|scores| drops.iter().any(|metric| scores.mean(*metric) > 1e-6));
    Ok(Alternative {
        title: title.to_owned(),
        changes: as_json(&plan.candidate.route.in_place)?,
        decision: match (plan.failures, is_lossy) {
            (1.., _) => Decision::NoGo,
            (0, true) => Decision::Caution,
            (0, false) => Decision::Go,
        },
        downtime_seconds: plan.next.mean(Metric::DowntimeSeconds),
        gains: judgement.gains,
        costs: judgement.costs,
    })
}

/// The overrides that make a later deploy, in which the scenario's own change is in place too.
fn next_rollout(route: &Route, today: &Resolved) -> Settings {
    let own = today.value("rollout.to").map_or(&[][..], |to| to.entries());
    let is_setting = |path: &str| tier_to_roll(path, today).is_some();
    if own.is_empty() || !is_a_deploy(today) || !own.iter().all(|entry| is_setting(&entry.key)) {
        return route.in_place.clone();
    }
    let own = own.iter().map(|entry| (entry.key.to_string(), entry.node.to_string()));
    route
        .in_place
        .iter()
        .cloned()
        .chain(own)
        .chain([("rollout.to".into(), "null".into())])
        .collect()
}

fn saved(
    subject: &Subject,
    route: &Route,
    next: &Settings,
    today: &Resolved,
) -> Result<String, Diagnostic> {
    // A variant lies over the base, so it first takes back what only the planned rollout has.
    let only_planned =
        route.planned.iter().filter(|(path, _)| next.iter().all(|(other, _)| other != path));
    let restored = only_planned.map(|(path, _)| {
        (path.clone(), today.value(path).map_or("null".into(), ToString::to_string))
    });
    let variant: Settings = restored.chain(next.iter().cloned()).collect();
    let (base, variant) = (overrides(&route.planned)?, overrides(&variant)?);
    let text = subject.scenario.export(
        subject.variant,
        &base,
        (NEXT_ROLLOUT, &variant),
        (subject.seed, subject.runs),
    )?;
    Ok(format!(
        "# Written by `rollcast plan`. The base is the planned rollout, from what runs today.\n\
         # The variant {NEXT_ROLLOUT} is a later deploy, with the plan's settings in place.\n{text}"
    ))
}

fn conclude(forecast: &mut Forecast, plan: Plan, name: &str) {
    let [today, planned, next] = &mut forecast.variants[..] else { return };
    if name != BASE {
        today.label = format!("{name} (today)");
    }
    planned.label = match plan.steps.len() {
        0 | 1 => "the planned rollout".into(),
        steps => format!("all {steps} planned rollouts"),
    };
    next.label = "later rollouts".into();
    next.changes.clone_from(&plan.changes);
    let downtime = |variant: &Variant| amount(HEADLINE, variant.mean(HEADLINE).unwrap_or_default());
    let changes = several(plan.reasons.len(), "change");
    let summary = if !plan.met {
        let failing = [&*planned, next].into_iter().find(|variant| variant.is_no_go());
        let why = failing.and_then(|variant| {
            Some(format!("in {}, {}", variant.label, after_colon(variant.reasons.first()?)))
        });
        let nearest = if plan.changes.is_empty() {
            "No change helps".to_owned()
        } else {
            format!("The nearest makes {changes}")
        };
        format!(
            "No plan passes the checks. {nearest}: {}",
            why.as_deref().unwrap_or("it fails on some seeds.")
        )
    } else if plan.changes.is_empty() {
        format!(
            "Change nothing: no plan beats today's rollout, with {} of downtime.",
            downtime(next)
        )
    } else {
        let gain = plan
            .gains
            .iter()
            .find(|gain| gain.is_harm())
            .filter(|gain| gain.role() != Role::Completion);
        let merit = match (gain, today.is_no_go()) {
            (Some(gain), _) => format!("{} today", told(gain)),
            (None, true) => format!("{} of downtime, and is no longer a no-go", downtime(next)),
            (None, false) => format!("{} of downtime", downtime(next)),
        };
        match plan.reasons.iter().any(|reason| reason.after_next_rollout) {
            true => format!(
                "Make {changes}. Each later rollout has {merit}. Getting there has {} of downtime.",
                downtime(planned)
            ),
            false => format!("Make {changes}. The rollout then has {merit}."),
        }
    };
    let verdict = forecast.verdict.get_or_insert_default();
    verdict.summary = summary;
    verdict.best = Vec::from_iter(plan.met.then(|| PLANNED.to_owned()));
    verdict.caveats.retain(|caveat| !caveat.contains("is not ranked"));
    if plan.steps.len() > 1 {
        verdict.caveats.push("Commit each step only once the one before has rolled out. The patch holds where they end.".into());
    }
    forecast.plan = Some(plan);
}
