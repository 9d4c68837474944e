//! The rollouts that put new settings in place.
//!
//! Running pods keep their old settings, and meet new pods that have the new ones. So a change that
//! is good once it is in place can still hurt on its way there.

use std::sync::{Arc, Mutex};

use rollcast_kube::RevisionId;
use rollcast_ledger::{Role, TierId};
use rollcast_rollout::{StrategyKind, TierSummary};
use rollcast_scenario::{Diagnostic, Resolved};

use crate::describe::strategy;
use crate::judge::Policy;
use crate::progress::Progress;
use crate::result::{HEADLINE, Snippet};
use crate::settings::{Settings, overrides};
use crate::subject::Subject;
use crate::trial::{Trial, rounds};
use crate::words::{after_colon, told};

/// Below a tier's `kubernetes`, the settings of the pod template.
const POD_TEMPLATE: [&str; 5] =
    ["terminationGracePeriodSeconds", "preStop", "readinessProbe", "livenessProbe", "startupProbe"];

/// The tier whose pods must be replaced before `path` takes effect.
pub(super) fn tier_to_roll(path: &str, resolved: &Resolved) -> Option<TierSummary> {
    let tiers = resolved.simulation.tiers();
    let named =
        |name: &str| tiers.iter().find(|tier| tier.kind.name == name && tier.replicas.is_some());
    let is_template = |key: &str| {
        key.strip_prefix("kubernetes.")
            .is_some_and(|key| POD_TEMPLATE.iter().any(|part| key.starts_with(part)))
    };
    match path.strip_prefix("tiers.").and_then(|rest| rest.split_once('.')) {
        Some((name, key)) => named(name).filter(|_| is_template(key) || key.starts_with("conf.")),
        None => tiers.first().filter(|_| {
            is_template(path)
                || resolved.simulation.paths().read_at_start.iter().any(|at| path.starts_with(at))
        }),
    }
    .copied()
}

/// One step on the way, and what the rollout that ships it costs.
pub(super) struct Shipment {
    pub(super) changes: Settings,
    /// `None` if no pod need be replaced for it.
    pub(super) downtime_seconds: Option<f64>,
}

/// Tries shipments against an ordinary deploy of today's settings.
pub(super) struct Shipper<'a> {
    subject: &'a Subject<'a>,
    today: &'a Trial<'a>,
    progress: &'a dyn Progress,
    /// Today's ordinary deploys, by the overrides that make them.
    deploys: Mutex<Vec<(Settings, Arc<Trial<'a>>)>>,
}

impl<'a> Shipper<'a> {
    pub(super) fn new(
        subject: &'a Subject<'a>,
        today: &'a Trial<'a>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self { subject, today, progress, deploys: Mutex::default() }
    }

    /// The rollouts that ship `steps`, or why one of them is not safe, as words after "because".
    pub(super) fn ship(
        &self,
        steps: &[Settings],
    ) -> Result<Result<Vec<Shipment>, String>, Diagnostic> {
        let (mut in_place, mut shipments) = (Settings::new(), Vec::new());
        for step in steps {
            let tier_of = |(path, _): &(String, String)| tier_to_roll(path, &self.today.resolved);
            let tiers: Vec<TierSummary> = step.iter().filter_map(tier_of).collect();
            let mut downtime_seconds = None;
            if !tiers.is_empty() {
                let deploy = ordinary_deploy(&self.today.resolved, &tiers);
                let shipped = step.iter().map(|change| match tier_of(change) {
                    Some(_) => (format!("rollout.to.{}", change.0), change.1.clone()),
                    None => change.clone(),
                });
                let settings: Settings =
                    deploy.iter().chain(&in_place).cloned().chain(shipped).collect();
                match self.try_rollout(&deploy, &settings)? {
                    Ok(downtime) => downtime_seconds = Some(downtime),
                    Err(why) => return Ok(Err(why)),
                }
            }
            in_place.extend(step.iter().cloned());
            shipments.push(Shipment { changes: step.clone(), downtime_seconds });
        }
        Ok(Ok(shipments))
    }

    fn try_rollout(
        &self,
        deploy: &Settings,
        settings: &Settings,
    ) -> Result<Result<f64, String>, Diagnostic> {
        let attempt = Trial::new(self.subject, settings)
            .and_then(|trial| Ok((trial, Trial::new(self.subject, deploy)?)));
        let (mut trial, usual) = match attempt {
            Ok(both) => both,
            Err(refusal) => {
                return Ok(Err(format!("no rollout can ship it: {}", refusal.message())));
            }
        };
        let known = (!deploy.is_empty()).then(|| self.simulated(deploy, usual)).transpose()?;
        let usual = known.as_deref().unwrap_or(self.today);
        for runs in rounds(self.today.tally.runs()) {
            trial.extend(runs, self.progress)?;
            if let Some(why) = harm_of(&trial, usual) {
                return Ok(Err(why));
            }
        }
        Ok(Ok(trial.variant.mean(HEADLINE).unwrap_or_default()))
    }

    fn simulated(&self, deploy: &Settings, trial: Trial<'a>) -> Result<Arc<Trial<'a>>, Diagnostic> {
        let deploys = || self.deploys.lock().expect("no holder of the lock panics");
        if let Some((_, known)) = deploys().iter().find(|(settings, _)| settings == deploy) {
            return Ok(known.clone());
        }
        let trial = Arc::new(trial.extended(self.today.tally.runs(), self.progress)?);
        deploys().push((deploy.clone(), trial.clone()));
        Ok(trial)
    }
}

/// The overrides that make the scenario a deploy of `tiers` that changes nothing else.
pub(super) fn ordinary_deploy(resolved: &Resolved, tiers: &[TierSummary]) -> Settings {
    let is_set = |path: &&str| resolved.value(path).is_some_and(|value| !value.is_unset());
    let unset = |path: &str| (path.to_owned(), "null".to_owned());
    let own = [
        "rollout.to",
        "rollout.phases",
        "rollout.steps",
        "rollout.rollback_at",
        "rollout.revision",
    ];
    let mut deploy: Settings = own.into_iter().filter(is_set).map(unset).collect();
    if resolved.value("kubernetes.partition").and_then(|value| value.number()) > Some(0.0) {
        deploy.push(unset("kubernetes.partition"));
    }
    let mut names: Vec<&str> = tiers.iter().map(|tier| tier.kind.name).collect();
    names.sort_unstable();
    names.dedup();
    let is_same = resolved
        .simulation
        .tiers()
        .iter()
        .all(|tier| tier.is_rolled == names.contains(&tier.kind.name));
    let is_operators =
        resolved.kind_of_strategy(&strategy(resolved)) == Some(StrategyKind::Operator);
    let suits = is_same || !is_operators && tiers.iter().all(|tier| tier.id == TierId::MAIN);
    if !names_a_deploy(resolved) || !suits {
        deploy.push(unset("rollout.strategy"));
    }
    if !is_same {
        deploy.push(("rollout.tiers".to_owned(), format!("[{}]", names.join(", "))));
    }
    // Faults are timed for the scenario's own rollout.
    if !deploy.is_empty() {
        deploy.extend(Some("faults").filter(is_set).map(unset));
    }
    deploy
}

/// Whether the scenario's own rollout puts a new revision on every pod, and so can ship a change.
pub(super) fn is_a_deploy(resolved: &Resolved) -> bool {
    let phases = resolved.simulation.phases();
    let mut rolls = phases.iter().flat_map(|phase| phase.rolled());
    names_a_deploy(resolved)
        && phases.iter().all(|phase| !phase.is_rollback)
        && rolls.clone().all(|(_, roll)| roll.partition == 0)
        && rolls.any(|(_, roll)| roll.revision != RevisionId(0))
}

/// Whether its strategy is one that puts a new revision on every pod.
fn names_a_deploy(resolved: &Resolved) -> bool {
    resolved.simulation.phases()[0].procedure.is_deploy()
}

/// `changes` in the form of the user's files, and what to know before committing them.
pub(super) fn commit(
    subject: &Subject,
    changes: &Settings,
) -> Result<(Vec<Snippet>, Vec<String>), Diagnostic> {
    let commit = subject.scenario.commit(subject.variant, &overrides(changes)?)?;
    let snippets = commit
        .snippets
        .into_iter()
        .map(|snippet| Snippet { target: snippet.target, text: snippet.text });
    Ok((snippets.collect(), commit.remarks))
}

/// What makes a rollout that ships a change worse than a `usual` one.
fn harm_of(shipping: &Trial, usual: &Trial) -> Option<String> {
    let lead = "in the rollout that ships it,";
    if shipping.variant.stuck_share() > 0.0 {
        return Some(format!("{lead} {}", after_colon(shipping.variant.reasons.first()?)));
    }
    let judgement = shipping.against(usual, Policy::USUAL);
    let is_comparable = usual.variant.stuck_share() == 0.0;
    let clear = judgement
        .costs
        .iter()
        .filter(|cost| cost.is_harm() && (is_comparable || cost.role() < Role::Delay));
    clear.chain(judgement.new_dangers()).next().map(|cost| format!("{lead} it has {}", told(cost)))
}
