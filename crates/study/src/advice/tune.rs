//! Searches a grid for settings that are safe and meet the checks.

use std::cmp::Ordering;

use rollcast_ledger::{Cause, Harm, Metric};
use rollcast_rollout::Dial;
use rollcast_scenario::{Diagnostic, Resolved};

use super::bench::{Bench, Scores};
use super::everyday;
use super::shipping::{commit, tier_to_roll};
use crate::axis::{Axis, magnitude};
use crate::grid::Grid;
use crate::guesses::Guess;
use crate::objective::Objective;
use crate::result::{Decision, Forecast, HEADLINE, Tuning, Variant};
use crate::settings::{Settings, as_json};
use crate::study::Study;
use crate::subject::Subject;
use crate::trial::Trial;
use crate::words::{after_colon, amount, series, short_path};

/// The answer must hold on this many further seeds.
const FRESH_SEEDS: u64 = 4;
/// It should also hold if every assumed wait is this many times as long.
const MARGIN: f64 = 2.0;
/// Runs that show whether a point is plainly unsafe.
const GLANCE: u32 = 2;

/// What speaks against a point that meets the checks, gravest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Blemishes {
    overloads_meanwhile: bool,
    lacks_margin: bool,
    kills_pods: bool,
}

struct Search<'a> {
    study: &'a Study<'a>,
    /// The variants that have no use for the axis, and are checked as they are.
    untuned: Vec<&'a str>,
    tried: usize,
    unconfirmed: usize,
    /// How far each point that fails is from passing.
    misses: Vec<(f64, Settings)>,
    /// Why points were left out: the real system would refuse their settings.
    refusals: Vec<Diagnostic>,
    /// The scenario's usual settings that are not being searched.
    other_dials: Vec<String>,
}

impl Study<'_> {
    /// Values on `axes` that are safe and meet the checks in every variant: today's if they do,
    /// and else the smallest; or those that minimise `objective` in the worst variant. With no
    /// axes, the model's usual one is used.
    pub fn tune(
        &self,
        mut axes: Vec<Axis>,
        objective: Option<&Objective>,
    ) -> Result<Forecast, Diagnostic> {
        let has_checks = self.subjects.iter().all(|subject| !subject.checks.is_empty());
        if !has_checks && objective.is_none() {
            return Err(Diagnostic::new("there is nothing to tune for").with_hint(
                "add `checks: [max_outage_seconds.p95 < 10]` to the scenario, or give --minimize",
            ));
        }
        let resolved = self.resolve_all(&[])?;
        let mut search = Search {
            study: self,
            untuned: Vec::new(),
            tried: 0,
            unconfirmed: 0,
            misses: Vec::new(),
            refusals: Vec::new(),
            other_dials: resolved[0].simulation.dials().into_iter().map(|dial| dial.path).collect(),
        };
        let is_usual = axes.is_empty();
        if is_usual {
            let usual = |resolved: &Resolved| {
                resolved.simulation.dials().into_iter().next().map(|dial| dial.path)
            };
            let Some(Dial { path, values, .. }) = resolved[0].simulation.dials().into_iter().next()
            else {
                return Err(Diagnostic::new("this scenario has no usual setting to tune")
                    .with_hint("name one with --vary"));
            };
            let others = self
                .subjects
                .iter()
                .zip(&resolved)
                .filter(|(_, other)| usual(other).as_ref() != Some(&path));
            search.untuned.extend(others.map(|(subject, _)| subject.name.as_str()));
            axes.push(format!("{path}={values}").parse()?);
        }
        axes.iter_mut().for_each(Axis::sort);
        search.other_dials.retain(|path| axes.iter().all(|axis| axis.path != *path));
        let weighs = axes.iter().any(|axis| everyday::depends_on(&axis.path));
        let assumes_faults = weighs && everyday::applies_to(&resolved[0]);
        let today = today(&axes, &resolved[0], is_usual).filter(|_| objective.is_none());
        let grid = Grid::new(axes)?;

        let mut found = match &today {
            Some(today) => search.keep(today)?,
            None => None,
        };
        let kept = found.is_some();
        if !kept {
            found = search.choose(&grid, objective, weighs.then_some(assumes_faults))?;
        }
        let breach_chance = found.as_ref().map(|(_, chance)| *chance);
        search.misses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = search.misses.first().map(|(_, settings)| settings.clone());
        let Some(settings) = found.map(|(settings, _)| settings).or(nearest) else {
            return Err(search.refusals.swap_remove(0));
        };
        let late =
            settings.iter().filter(|(path, _)| !kept && tier_to_roll(path, &resolved[0]).is_some());
        let tuning = Tuning {
            met: breach_chance.is_some(),
            kept,
            minimized: objective.map(Objective::to_string),
            tried: search.tried,
            unconfirmed: search.unconfirmed,
            breach_chance: breach_chance.filter(|_| has_checks),
            fault_rates: if assumes_faults && !kept { everyday::rates() } else { Vec::new() },
            snippets: Vec::new(),
            after_next_rollout: late.map(|(path, _)| path.clone()).collect(),
            settings: as_json(&settings)?,
        };
        search.conclude(&grid, &settings, tuning)
    }
}

/// The values in force, if they are known and among those asked about. Pods cost money that no
/// metric counts, so their number is always searched.
fn today(axes: &[Axis], resolved: &Resolved, is_usual: bool) -> Option<Settings> {
    let dials = resolved.simulation.dials();
    let current = |axis: &Axis| {
        let dial =
            dials.iter().find(|dial| dial.path == axis.path).map(|dial| dial.current.to_string());
        let value = dial.or_else(|| Some(resolved.value(&axis.path)?.text()?.to_owned()))?;
        let ends = magnitude(axis.values.first()?).zip(magnitude(axis.values.last()?));
        let is_within = ends
            .zip(magnitude(&value))
            .is_some_and(|((low, high), value)| (low..=high).contains(&value));
        let counts_pods =
            axis.path.ends_with("replicas") || axis.path == resolved.simulation.paths().replicas;
        (!counts_pods && (is_usual || is_within || axis.values.contains(&value)))
            .then(|| (axis.path.clone(), value))
    };
    axes.iter().map(current).collect()
}

/// Why no answer may have these runs, whatever the checks allow.
fn danger(variant: &Variant) -> Option<&'static str> {
    let worst =
        |metric: Metric| variant.metrics.get(metric.name()).map_or(0.0, |summary| summary.max);
    let usual =
        |metric: Metric| variant.metrics.get(metric.name()).map_or(0.0, |summary| summary.p50);
    if variant.stuck_share() > 0.0 {
        Some("it gets stuck")
    } else if worst(Metric::FallsBehind) > 0.0 || usual(Metric::FinalMaxLoad) > 1.0 {
        Some("it stays overloaded")
    } else if overload(variant, Harm::FailedSends) >= 0.5 {
        Some("sends fail under overload")
    } else {
        (worst(Metric::LostMessages).max(worst(Metric::SkippedMessages)) >= 0.5)
            .then_some("it loses messages")
    }
}

fn overload(variant: &Variant, harm: Harm) -> f64 {
    let parts = variant.harms.get(harm.metric().name());
    parts.and_then(|parts| parts.get(Cause::Overload.name())).copied().unwrap_or_default()
}

/// How far the runs are from passing: the failed checks, each relative to its limit.
fn miss(trial: &Trial) -> f64 {
    /// An unsafe point is never nearer than a slow one.
    const UNSAFE: f64 = 1e12;
    let failed = trial.checks.iter().filter(|check| !check.passed);
    let misses = failed.map(|check| {
        let scale = if check.limit == 0.0 { 1.0 } else { check.limit.abs() };
        ((check.value - check.limit).abs() / scale).max(f64::EPSILON)
    });
    let harm = || {
        UNSAFE
            * (1.0
                + trial.variant.stuck_share() * UNSAFE
                + trial.variant.mean(HEADLINE).unwrap_or_default())
    };
    misses.sum::<f64>() + danger(&trial.variant).map_or(0.0, |_| harm())
}

impl<'a> Search<'a> {
    fn settings_of<'s>(&self, subject: &Subject, settings: &'s Settings) -> &'s [(String, String)] {
        if self.untuned.contains(&subject.name.as_str()) { &[] } else { settings }
    }

    fn keep(&mut self, today: &Settings) -> Result<Option<(Settings, f64)>, Diagnostic> {
        match self.attempt(today)? {
            Some(_) => Ok(self.confirm(today)?.map(|chance| (today.clone(), chance))),
            None => Ok(None),
        }
    }

    /// The best point that holds on fresh seeds, with its chance of a breach. `weighs` says that
    /// less harm wins, and then whether everyday faults count towards it.
    fn choose(
        &mut self,
        grid: &Grid,
        objective: Option<&Objective>,
        weighs: Option<bool>,
    ) -> Result<Option<(Settings, f64)>, Diagnostic> {
        // Scores need not fall steadily along an axis, so there is no bisecting.
        let mut points: Vec<usize> = (0..grid.points()).collect();
        points.sort_by_key(|point| grid.coordinates(*point).sum::<usize>());
        let first =
            self.study.subjects.iter().find(|one| !self.untuned.contains(&one.name.as_str()));
        let mut bench =
            Bench::new(first.unwrap_or(&self.study.subjects[0]), self.study.progress, None)?;
        let mut passing: Vec<(Blemishes, f64, Scores, Settings)> = Vec::new();
        for point in points {
            let settings = grid.settings(point);
            let Some(trials) = self.attempt(&settings)? else { continue };
            let blemishes = self.blemishes(&settings, &trials)?;
            if blemishes == Blemishes::default() && objective.is_none() && weighs.is_none() {
                match self.confirm(&settings)? {
                    Some(chance) => return Ok(Some((settings, chance))),
                    None => continue,
                }
            }
            let mut scores = Scores {
                variant: trials[0].variant.clone(),
                runs: trials[0].tally.runs(),
                failed: Vec::new(),
            };
            if weighs == Some(true) {
                scores = bench.with_everyday(&settings, &scores)?;
            }
            let cost = objective
                .map(|objective| cost(objective, &trials, weighs.and(Some(&scores))))
                .transpose()?;
            // What was asked for is minimised, and a blemish only breaks a tie.
            passing.push((blemishes, cost.unwrap_or_default(), scores, settings));
        }
        while !passing.is_empty() {
            let is_better = |one: usize, best: usize| {
                let ((blemishes, cost, scores, _), (fewest, least, other, _)) =
                    (&passing[one], &passing[best]);
                let by_harm =
                    || weighs.map_or(Ordering::Equal, |_| other.against(scores).preference());
                cost.total_cmp(least).then(blemishes.cmp(fewest)).then_with(by_harm).is_lt()
            };
            let best = (1..passing.len())
                .fold(0, |best, one| if is_better(one, best) { one } else { best });
            let (.., settings) = passing.remove(best);
            if let Some(chance) = self.confirm(&settings)? {
                return Ok(Some((settings, chance)));
            }
        }
        Ok(None)
    }

    /// The runs of each variant, if all are safe and meet their checks.
    fn attempt(&mut self, settings: &Settings) -> Result<Option<Vec<Trial<'a>>>, Diagnostic> {
        let Study { subjects, progress, .. } = self.study;
        let trials =
            subjects.iter().map(|subject| Trial::new(subject, self.settings_of(subject, settings)));
        let mut trials: Vec<Trial> = match trials.collect() {
            Ok(trials) => trials,
            Err(refusal) => {
                self.refusals.push(refusal);
                return Ok(None);
            }
        };
        self.tried += 1;
        for (trial, subject) in trials.iter_mut().zip(subjects) {
            trial.extend(GLANCE.min(subject.runs), *progress)?;
            if danger(&trial.variant).is_none() {
                trial.extend(subject.runs, *progress)?;
            }
        }
        let missed: f64 = trials.iter().map(miss).sum();
        self.misses.extend((missed > 0.0).then(|| (missed, settings.clone())));
        Ok((missed == 0.0).then_some(trials))
    }

    fn blemishes(&self, settings: &Settings, trials: &[Trial]) -> Result<Blemishes, Diagnostic> {
        let mut blemishes = Blemishes::default();
        for (subject, trial) in self.study.subjects.iter().zip(trials) {
            let guesses = Guess::all([&trial.resolved]).into_iter();
            let slower =
                guesses.filter(|guess| guess.is_a_wait() && !guess.is_zero() && !guess.is_recorded);
            let own = self.settings_of(subject, settings).iter().cloned();
            let harder: Settings = own.chain(slower.map(|guess| guess.times(MARGIN))).collect();
            let harder = Trial::new(subject, &harder)?
                .extended(subject.runs.min(30), self.study.progress)?;
            blemishes.overloads_meanwhile |=
                trial.variant.mean(Metric::OverloadSeconds.name()) > Some(1.0);
            blemishes.lacks_margin |=
                subject.checks.iter().any(|check| check.would_fail(&trial.tally, &harder.tally));
            blemishes.kills_pods |= harder.variant.mean(Metric::ForcedKills.name()) > Some(0.0);
        }
        Ok(blemishes)
    }

    /// The share of fresh runs that are beyond a check's limit, if every fresh seed passes.
    fn confirm(&mut self, settings: &Settings) -> Result<Option<f64>, Diagnostic> {
        let mut breaches = [0, 0];
        for step in 1..=FRESH_SEEDS {
            for subject in &self.study.subjects {
                let fresh = subject.on_later_seed(step);
                let trial = Trial::new(&fresh, self.settings_of(subject, settings))?
                    .extended(fresh.runs, self.study.progress)?;
                if miss(&trial) > 0.0 {
                    self.unconfirmed += 1;
                    self.misses.push((miss(&trial), settings.clone()));
                    return Ok(None);
                }
                let breached = |run: &u32| {
                    fresh.checks.iter().any(|check| check.is_breached_in(&trial.tally, *run))
                };
                breaches = [
                    breaches[0] + (0..fresh.runs).filter(breached).count(),
                    breaches[1] + fresh.runs as usize,
                ];
            }
        }
        Ok(Some(breaches[0] as f64 / breaches[1] as f64))
    }

    fn conclude(
        &self,
        grid: &Grid,
        settings: &Settings,
        mut tuning: Tuning,
    ) -> Result<Forecast, Diagnostic> {
        let mut fresh = self.study.clone();
        for subject in &mut fresh.subjects {
            *subject = subject.on_later_seed(1).with(self.settings_of(subject, settings))?;
        }
        let mut forecast = fresh.compare_without_rivals(0)?;
        forecast.axes = grid.describe();
        let tuned =
            forecast.variants.iter_mut().filter(|v| !self.untuned.contains(&v.name.as_str()));
        tuned.for_each(|variant| variant.settings.clone_from(&tuning.settings));
        forecast.warnings.extend(self.warnings(grid, &tuning));
        let (snippets, remarks) = commit(&self.study.subjects[0], settings)?;
        tuning.snippets = snippets;

        let point =
            series(settings.iter().map(|(path, value)| format!("{}={value}", short_path(path))));
        let worst = forecast
            .variants
            .iter()
            .max_by_key(|v| (danger(v).is_some(), v.decision))
            .expect("there is a variant");
        let why = danger(worst)
            .map(|why| format!("{why}."))
            .or(worst.reasons.first().map(|why| after_colon(why)));
        let downtime = amount(HEADLINE, forecast.variants[0].mean(HEADLINE).unwrap_or_default());
        let summary = match (tuning.met, tuning.kept) {
            (true, true) => format!(
                "Keep {point}, which already meets the checks. Expect {downtime} of downtime."
            ),
            (true, false) => {
                format!("Use {point}. It holds on fresh seeds, with {downtime} of downtime.")
            }
            (false, _) => format!(
                "Nothing meets the checks safely. The nearest is {point}: {}",
                why.as_deref().unwrap_or("it passes on some seeds and fails on others.")
            ),
        };
        let verdict = forecast.verdict.get_or_insert_default();
        verdict.summary = summary;
        verdict.caveats.extend(remarks.into_iter().filter(|_| tuning.met && !tuning.kept));
        if !tuning.met {
            verdict.best.clear();
            forecast
                .variants
                .iter_mut()
                .for_each(|variant| variant.decision = Some(Decision::NoGo));
        }
        Ok(Forecast { tuning: Some(tuning), ..forecast })
    }

    /// Why the answer may mean less than it seems to.
    fn warnings(&self, grid: &Grid, tuning: &Tuning) -> Vec<String> {
        let paths = series(tuning.settings.keys());
        let untuned = self.untuned.iter().map(|name| {
            format!(
                "`{name}` does not use {paths}, and is checked as it is; --variant tunes it alone"
            )
        });
        let mut warnings: Vec<String> = untuned.collect();
        if let Some(first) = self.refusals.first() {
            let (count, points, reason) = (self.refusals.len(), grid.points(), first.message());
            warnings.push(format!("{count} of {points} points could not be tried: {reason}"));
        }
        if !tuning.met
            && self.tried > 1
            && self.misses.windows(2).all(|pair| pair[0].0 == pair[1].0)
        {
            let such_as = match &self.other_dials[..] {
                [] => String::new(),
                paths => format!(", such as {}", paths.join(" or ")),
            };
            warnings.push(format!(
                "every point misses by as much, so {paths} will not help; name another with --vary{such_as}"
            ));
        }
        if tuning.met && !tuning.kept && self.tried == 1 && grid.points() > 1 {
            warnings.push(format!(
                "the lowest point already passes, so the checks may set no bound on {paths}"
            ));
        }
        warnings
    }
}

/// The objective in the worst variant, to be minimised. `weighed` stands in for the first.
fn cost(
    objective: &Objective,
    trials: &[Trial],
    weighed: Option<&Scores>,
) -> Result<f64, Diagnostic> {
    let sign = if objective.measure.metric.higher_is_better() { -1.0 } else { 1.0 };
    let mut values: Vec<f64> =
        trials.iter().map(|trial| objective.value(&trial.tally)).collect::<Result<_, _>>()?;
    let samples =
        weighed.and_then(|scores| scores.variant.samples.get(objective.measure.metric.name()));
    if let Some(samples) = samples.filter(|_| objective.measure.group.is_none()) {
        values[0] = objective.of(samples);
    }
    Ok(values.into_iter().map(|value| sign * value).fold(f64::MIN, f64::max))
}
