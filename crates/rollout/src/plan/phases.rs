//! Turns `rollout` into a list of phases.

use rollcast_engine::Span;
use rollcast_kube::{Kind, RevisionId, SpecId};

use super::specs::{Difference, SpecBuilder};
use super::{Layer, MOST_PODS, layer};
use crate::config::{
    AfterCanary, Canary, Moment, NodeDrain, OnDelete, PhaseConfig, ReplacePool, RevisionChoice,
    RolloutConfig, StrategyName,
};
use crate::{Problem, Workload};

/// A strategy with its options.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is documented in `StrategyName`")]
pub enum Procedure {
    RollingUpdate,
    OnDelete(OnDelete),
    ReplacePool(ReplacePool),
    Canary(Canary),
    Recreate,
    NodeDrain(NodeDrain),
    Scripted,
    None,
}

/// One strategy aimed at one revision.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    /// How it gets there.
    pub procedure: Procedure,
    /// The revision that every pod should run.
    pub revision: RevisionId,
    /// The cluster-wide settings: the revision's, perhaps resized since.
    pub spec: SpecId,
    /// How many pods there should be.
    pub replicas: u32,
    /// Where it stands in the scenario, such as `rollout` or `rollout.phases.1`.
    pub path: String,
    /// It is 0 for a Deployment, and for a rollback, which must reach every pod.
    pub(crate) partition: u32,
    pub(crate) after: Span,
    /// When the next phase takes over, and where the scenario says so.
    pub(crate) until: Option<(Moment, String)>,
    /// Whether it begins only at `rollback_at`, and not when the phase before is done.
    pub(crate) is_rollback: bool,
}

pub(super) fn plan<W: Workload, E: From<Problem>>(
    rollout: &RolloutConfig,
    world: &W::World,
    builder: &mut SpecBuilder<'_, W, E>,
) -> Result<Vec<Phase>, E> {
    let only = [PhaseConfig::default()];
    let configs = if rollout.phases.is_empty() { &only[..] } else { &rollout.phases };
    let original = Phase {
        procedure: Procedure::None,
        revision: RevisionId(0),
        spec: SpecId(0),
        replicas: W::replicas(&builder.specs[SpecId(0)]),
        path: "rollout".into(),
        partition: 0,
        after: Span::ZERO,
        until: None,
        is_rollback: false,
    };
    let mut phases: Vec<Phase> = Vec::new();
    let mut layers: Vec<Layer> = Vec::new();
    for (index, config) in configs.iter().enumerate() {
        let path = match rollout.phases.len() {
            0 => "rollout".to_owned(),
            _ => format!("rollout.phases.{index}"),
        };
        let procedure = procedure(config, rollout);
        check::<W>(&procedure, &path, rollout, world, builder.running.0.kind)?;
        let previous = phases.last().unwrap_or(&original);

        let mut changes = Vec::new();
        changes.extend((index == 0 && !rollout.to.paths.is_empty()).then(|| layer("rollout.to")));
        changes.extend((!config.to.paths.is_empty()).then(|| layer(&format!("{path}.to"))));
        let asked = config.revision.or(rollout.revision.filter(|_| index == 0));
        let (revision, spec) = aim(&procedure, asked, previous, changes, &mut layers, builder)?;

        let template = &builder.catalog.templates[spec];
        let phase = Phase {
            procedure,
            revision,
            spec,
            replicas: W::replicas(&builder.specs[spec]),
            partition: if template.kind == Kind::StatefulSet { template.partition } else { 0 },
            after: config.after,
            until: config.until.clone().map(|moment| (moment, format!("{path}.until"))),
            is_rollback: false,
            path,
        };
        let sequel = canary_sequel(&phase, index + 1 == configs.len(), config, rollout, &original);
        if sequel.as_ref().is_some_and(|sequel| sequel.revision == RevisionId(0)) {
            layers.clear();
        }
        phases.extend([phase].into_iter().chain(sequel));
    }
    if let Some(moment) = &rollout.rollback_at {
        add_rollback(&mut phases, moment, rollout, original)?;
    }
    Ok(phases)
}

/// The revision and the spec that a phase ends on. `layers` follows along.
fn aim<W: Workload, E: From<Problem>>(
    procedure: &Procedure,
    asked: Option<RevisionChoice>,
    previous: &Phase,
    changes: Vec<Layer>,
    layers: &mut Vec<Layer>,
    builder: &mut SpecBuilder<'_, W, E>,
) -> Result<(RevisionId, SpecId), E> {
    let mut base = previous.revision;
    if asked == Some(RevisionChoice::Original) {
        layers.clear();
        base = RevisionId(0);
    }
    let changed: Vec<Layer> = layers.iter().chain(&changes).cloned().collect();
    let spec = builder.spec(&changed)?;
    if *procedure == Procedure::None {
        return Ok((previous.revision, previous.spec));
    }
    let difference = if changes.is_empty() {
        Difference::Nothing
    } else {
        builder.difference(layers, &changed)?
    };
    let continues = matches!(previous.procedure, Procedure::Canary(_))
        || matches!(procedure, Procedure::NodeDrain(_));
    let is_new = match asked {
        Some(RevisionChoice::New) => true,
        Some(_) if difference == Difference::Pods => {
            let path = changes.last().map(|layer| layer.join(".")).unwrap_or_default();
            let problem = Problem::new(path, "`to` changes the pods, so it needs a new revision");
            return Err(problem.hint("leave `revision` out, or change only the size").into());
        }
        Some(_) => false,
        // A rollout that changes no setting stands for a new image.
        None if difference == Difference::Nothing => !continues,
        // A partition stages a new revision, and a lower one carries that revision further.
        None if difference == Difference::Partition => base == RevisionId(0),
        None => difference == Difference::Pods,
    };
    layers.clone_from(&changed);
    Ok((if is_new { builder.add_revision(changed)? } else { base }, spec))
}

fn procedure(phase: &PhaseConfig, rollout: &RolloutConfig) -> Procedure {
    fn own_or<T: Clone>(own: &Option<T>, shared: &T) -> T {
        own.as_ref().unwrap_or(shared).clone()
    }
    match phase.strategy.or(rollout.strategy).unwrap_or_default() {
        StrategyName::RollingUpdate => Procedure::RollingUpdate,
        StrategyName::OnDelete => Procedure::OnDelete(own_or(&phase.on_delete, &rollout.on_delete)),
        StrategyName::ReplacePool => {
            Procedure::ReplacePool(own_or(&phase.replace_pool, &rollout.replace_pool))
        }
        StrategyName::Canary => Procedure::Canary(own_or(&phase.canary, &rollout.canary)),
        StrategyName::Recreate => Procedure::Recreate,
        StrategyName::NodeDrain => {
            Procedure::NodeDrain(own_or(&phase.node_drain, &rollout.node_drain))
        }
        StrategyName::Scripted => Procedure::Scripted,
        StrategyName::None => Procedure::None,
    }
}

fn check<W: Workload>(
    procedure: &Procedure,
    path: &str,
    rollout: &RolloutConfig,
    world: &W::World,
    kind: Kind,
) -> Result<(), Problem> {
    let pods = |key: &str, count| Problem::unless_in(format!("{path}.{key}"), count, 1..=MOST_PODS);
    let pace = |name: &str, rate| {
        Problem::unless_in(format!("{path}.{name}.unloads_per_second"), rate, 0.001..=1e6)
    };
    let strategy = |message| Problem::new(format!("{path}.strategy"), message);
    let scripted =
        *procedure == Procedure::Scripted || rollout.strategy == Some(StrategyName::Scripted);
    match procedure {
        _ if scripted && !rollout.phases.is_empty() => {
            let problem = Problem::new("rollout.phases", "a script cannot have or be a phase");
            return Err(problem.hint("give its `start` steps `with` for each bounce"));
        }
        Procedure::OnDelete(_) if kind == Kind::Deployment => {
            let problem = strategy("a Deployment has no OnDelete strategy");
            return Err(problem.hint("set `kubernetes.kind: StatefulSet`, or use another strategy"));
        }
        Procedure::OnDelete(options) => {
            pods("on_delete.batch", options.batch)?;
            pace("on_delete", options.unloads_per_second)?;
        }
        Procedure::ReplacePool(options) => {
            pace("replace_pool", options.unloads_per_second)?;
        }
        Procedure::Canary(options) => {
            pods("canary.brokers", options.brokers)?;
            pods("canary.min_limit", options.min_limit)?;
            pace("canary", options.unloads_per_second)?;
        }
        Procedure::NodeDrain(options) => {
            pods("node_drain.pods_per_node", options.pods_per_node)?;
        }
        Procedure::RollingUpdate | Procedure::Recreate | Procedure::Scripted | Procedure::None => {}
    }
    W::admit_procedure(world, procedure)
        .map_err(|problem| Problem { path: format!("{path}.{}", problem.path), ..problem })
}

/// Promoting or abandoning a canary is `replace-pool`, aimed at one pool or the other.
fn canary_sequel(
    phase: &Phase,
    is_last: bool,
    config: &PhaseConfig,
    rollout: &RolloutConfig,
    original: &Phase,
) -> Option<Phase> {
    let Procedure::Canary(canary) = &phase.procedure else { return None };
    let aim = match canary.then {
        Some(AfterCanary::Abandon) => original,
        Some(AfterCanary::Promote) => phase,
        None if is_last => phase,
        Some(AfterCanary::Keep) | None => return None,
    };
    let options = config.replace_pool.as_ref().unwrap_or(&rollout.replace_pool);
    let procedure = Procedure::ReplacePool(options.clone());
    Some(Phase { procedure, path: phase.path.clone(), after: Span::ZERO, until: None, ..*aim })
}

fn add_rollback(
    phases: &mut Vec<Phase>,
    moment: &Moment,
    rollout: &RolloutConfig,
    original: Phase,
) -> Result<(), Problem> {
    let Some(last) = phases.last_mut() else { return Ok(()) };
    let procedure = match &last.procedure {
        Procedure::Scripted => {
            let problem = Problem::new("rollout.rollback_at", "a script cannot be rolled back");
            return Err(problem.hint("write the way back as further steps"));
        }
        Procedure::Canary(_) => Procedure::ReplacePool(rollout.replace_pool.clone()),
        Procedure::NodeDrain(_) => Procedure::RollingUpdate,
        same => same.clone(),
    };
    last.until = Some((moment.clone(), "rollout.rollback_at".into()));
    phases.push(Phase { procedure, is_rollback: true, ..original });
    Ok(())
}
