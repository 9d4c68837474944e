//! Simulates the candidate fixes of findings, and keeps those that help.

use std::cmp::Ordering;

use rayon::prelude::*;
use rollcast_ledger::Role;
use rollcast_rollout::Fix;
use rollcast_scenario::Diagnostic;

use super::shipping::{Shipment, Shipper, commit};
use crate::judge::{Judgement, Policy, harm_removed};
use crate::result::{Change, Finding, Forecast, HEADLINE, Remedy, Standing, Step};
use crate::settings::as_json;
use crate::study::Study;
use crate::subject::Subject;
use crate::trial::{Trial, rounds};
use crate::words::{after_colon, told};

/// Fewer runs could not tell a fix from luck.
const LEAST_RUNS: u32 = 10;

/// What became of one candidate.
enum Tried<'a> {
    Helps(Box<Trial<'a>>, Remedy),
    /// With the reason, as words after "because".
    Rejected(String),
}

impl Study<'_> {
    /// The first variant alone. Each candidate fix of its findings is simulated on the same draws,
    /// both in place and in the rollouts that ship it, and offered only if it helps.
    pub fn diagnose(&self) -> Result<Forecast, Diagnostic> {
        let (mut forecast, mut tallies) = self.first_alone().compare_with_tallies()?;
        let (subject, tally) = (&self.subjects[0], tallies.remove(0));
        let findings = &mut forecast.variants[0].findings;
        let own: Vec<Vec<Fix>> =
            findings.iter().map(|f| tally.evidence.fixes_of(&f.id).to_vec()).collect();
        let mut candidates: Vec<&Fix> = Vec::new();
        for fix in own.iter().flatten() {
            if candidates.iter().all(|known| known.steps != fix.steps) {
                candidates.push(fix);
            }
        }
        if candidates.is_empty() {
            return Ok(forecast);
        }

        let today = Trial::resumed(subject, tally)?.extended(LEAST_RUNS, self.progress)?;
        let shipper = Shipper::new(subject, &today, self.progress);
        let tried = candidates.par_iter().map(|fix| self.try_fix(subject, fix, &today, &shipper));
        let tried: Vec<Tried> = tried.collect::<Result<_, _>>()?;
        for (finding, fixes) in findings.iter_mut().zip(&own) {
            let outcome = |fix: &Fix| candidates.iter().position(|known| known.steps == fix.steps);
            advise(
                finding,
                fixes.iter().filter_map(|fix| Some((fix, &tried[outcome(fix)?]))),
                &today,
            );
        }
        let removed =
            |finding: &Finding| finding.remedies.first().map(|remedy| harm_removed(&remedy.gains));
        findings.sort_by(|a, b| removed(b).partial_cmp(&removed(a)).unwrap_or(Ordering::Equal));
        Ok(forecast)
    }

    fn try_fix<'a>(
        &self,
        subject: &'a Subject<'a>,
        fix: &Fix,
        today: &Trial,
        shipper: &Shipper,
    ) -> Result<Tried<'a>, Diagnostic> {
        let mut trial = match Trial::new(subject, &fix.overrides()) {
            Ok(trial) => trial,
            Err(refusal) => return Ok(Tried::Rejected(refusal.message().to_owned())),
        };
        let mut judgement = Judgement::default();
        for runs in rounds(today.tally.runs()) {
            trial.extend(runs, self.progress)?;
            judgement = trial.against(today, Policy::USUAL);
            // Few runs may not yet show the gain that would excuse a cost.
            let is_last = runs == today.tally.runs();
            if let Some(why) = harm_done(&trial, today, &judgement, is_last) {
                return Ok(Tried::Rejected(why));
            }
        }
        if let Some(why) = futility(&trial, today, &judgement) {
            return Ok(Tried::Rejected(why));
        }
        let shipments = match shipper.ship(&fix.steps)? {
            Ok(shipments) => shipments,
            Err(why) => return Ok(Tried::Rejected(why)),
        };
        let mut remedy = Remedy {
            title: fix.title.clone(),
            changes: as_json(&fix.overrides())?,
            gains: judgement.gains,
            costs: judgement.costs,
            needs: fix.needs.clone(),
            after_next_rollout: shipments.iter().any(|step| step.downtime_seconds.is_some()),
            steps: Vec::new(),
        };
        let in_place = trial.variant.mean(HEADLINE).unwrap_or_default();
        for Shipment { changes, downtime_seconds } in shipments {
            let (snippets, remarks) = commit(subject, &changes)?;
            let strategy = changes
                .iter()
                .find(|change| change.0 == "rollout.strategy" && !fix.overrides().contains(change));
            remedy.steps.push(Step {
                snippets,
                remarks,
                strategy: strategy.map(|(_, name)| name.clone()),
                changes: as_json(&changes)?,
                downtime_seconds: downtime_seconds.unwrap_or(in_place),
            });
        }
        Ok(Tried::Helps(Box::new(trial), remedy))
    }
}

/// Gives `finding` the remedies that help, best first, and the reasons against the others.
fn advise<'a>(
    finding: &mut Finding,
    tried: impl Iterator<Item = (&'a Fix, &'a Tried<'a>)>,
    today: &Trial,
) {
    let mut helpful: Vec<(&Trial, Remedy)> = Vec::new();
    // Of two that are as good, the one with fewer changes goes first.
    let mut tried: Vec<_> = tried.collect();
    tried.sort_by_key(|(fix, _)| fix.overrides().len());
    for (fix, outcome) in tried {
        match outcome {
            Tried::Helps(trial, remedy) => {
                let beaten = helpful
                    .iter()
                    .position(|(other, _)| Policy::USUAL.beats(trial.runs(), other.runs()));
                let remedy = Remedy { title: fix.title.clone(), ..remedy.clone() };
                helpful.insert(beaten.unwrap_or(helpful.len()), (trial, remedy));
            }
            Tried::Rejected(why) => {
                let why = why.trim_end_matches('.');
                finding.rejected.push(format!("“{}” is not offered, because {why}.", fix.title));
            }
        }
    }
    if let Some((trial, remedy)) = helpful.first() {
        finding.fix.clone_from(&remedy.changes);
        finding.with_fix = trial.tally.minus(&today.tally);
    }
    finding.remedies = helpful.into_iter().map(|(_, remedy)| remedy).collect();
}

fn harm_done(trial: &Trial, today: &Trial, judgement: &Judgement, is_last: bool) -> Option<String> {
    let hoped = if is_last { &[][..] } else { &judgement.possible_gains };
    let cost = judgement.unexcused_cost(&[&judgement.gains, hoped])?;
    let is_early_to_say = !is_last && today.variant.is_no_go() && cost.role() >= Role::Delay;
    match trial.variant.reasons.first().filter(|_| cost.role() == Role::Completion) {
        _ if is_early_to_say => None,
        Some(reason) => {
            Some(format!("with it {}", after_colon(reason).replacen("it", "the rollout", 1)))
        }
        None => Some(format!("it gives {}", told(cost))),
    }
}

/// Why a fix that does no harm is still not worth making.
fn futility(trial: &Trial, today: &Trial, judgement: &Judgement) -> Option<String> {
    let cures = judgement.gains.iter().any(|gain| gain.role() == Role::Completion);
    let extent = |trial: &Trial| trial.variant.shortfall().map(|(grade, _)| grade);
    if trial.variant.stuck_share() >= 1.0 {
        Some("the rollout is still stuck with it".into())
    } else if extent(trial) > extent(today) && !cures {
        Some(format!("it {}", trial.variant.shortfall()?.1))
    } else if let Some(check) = trial.newly_failed(today) {
        Some(format!("it fails the check {}", check.check))
    } else if !judgement.gains.iter().any(Change::is_harm)
        && judgement.standing() != Standing::Better
    {
        Some("it saves nothing that clients feel".into())
    } else {
        None
    }
}
