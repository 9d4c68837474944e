//! From a strategy's name to its procedure, and which tiers can follow that.

use rollcast_document::squash;
use rollcast_kube::Kind;
use rollcast_ledger::TierId;

use crate::config::{OnDelete, PhaseConfig, RolloutConfig, StrategyName};
use crate::model::{Model, tier_kind, tier_kinds};
use crate::notes::Problem;
use crate::procedure::{OwnStrategy, Procedure, ProcedureKeys};
use crate::tiers::MOST_PODS;

/// Where a phase's options are written: in the phase itself, or else in `rollout`.
pub(super) struct Options<'a, M: Model> {
    pub(super) phase: (&'a PhaseConfig, &'a M::Procedures),
    pub(super) rollout: (&'a RolloutConfig, &'a M::Procedures),
    /// The phase's.
    pub(super) path: &'a str,
}

impl<M: Model> Options<'_, M> {
    /// `key` is where the name is written.
    pub(super) fn procedure(&self, name: &StrategyName, key: &str) -> Result<Procedure, Problem> {
        let Self { phase: (phase, own), rollout: (rollout, inherited), path } = *self;
        let pods =
            |key: &str, count| Problem::unless_in(format!("{path}.{key}"), count, 1..=MOST_PODS);
        Ok(match name {
            StrategyName::RollingUpdate => Procedure::RollingUpdate,
            StrategyName::OnDelete => {
                let options = phase.on_delete.as_ref().unwrap_or(&rollout.on_delete);
                pods("on_delete.batch", options.batch)?;
                Procedure::OnDelete(OnDelete { own: own.on_delete(inherited, path)?, ..*options })
            }
            StrategyName::Recreate => Procedure::Recreate,
            StrategyName::NodeDrain => {
                let options = phase.node_drain.as_ref().unwrap_or(&rollout.node_drain);
                pods("node_drain.pods_per_node", options.pods_per_node)?;
                Procedure::NodeDrain(options.clone())
            }
            StrategyName::Scripted => Procedure::Scripted,
            StrategyName::None => Procedure::None,
            StrategyName::Own(name) => {
                own.procedure(own_strategy::<M>(name, key)?, inherited, path)?
            }
        })
    }
}

/// The system's strategy of this name, which is written at `key`.
pub(super) fn own_strategy<M: Model>(name: &str, key: &str) -> Result<OwnStrategy, Problem> {
    let own = M::Procedures::STRATEGIES.iter();
    own.clone().copied().find(|strategy| squash(strategy.name) == squash(name)).ok_or_else(|| {
        let all =
            StrategyName::SHARED.map(|(name, _)| name).into_iter().chain(own.map(|own| own.name));
        Problem::new(key, format!("this system has no strategy `{name}`")).suggest(name, all)
    })
}

pub(super) fn follows<M: Model>(tier: TierId, procedure: &Procedure) -> bool {
    match procedure {
        Procedure::Own(own) => M::follows(tier, own.strategy),
        _ => true,
    }
}

/// Refuses a procedure for a tier that cannot follow it. `kubernetes` is where its block stands.
pub(super) fn admit<M: Model>(
    procedure: &Procedure,
    world: &M::World,
    tier: TierId,
    (kind, kubernetes): (Kind, &str),
) -> Result<(), Problem> {
    if matches!(procedure, Procedure::OnDelete(_)) && kind == Kind::Deployment {
        return Err(Problem::new("strategy", "a Deployment has no OnDelete strategy")
            .hint(format!("set `{kubernetes}.kind: StatefulSet`, or use another strategy")));
    }
    if !follows::<M>(tier, procedure) {
        let others = tier_kinds::<M>().filter(|&(other, _)| follows::<M>(other, procedure));
        let others: Vec<_> = others.map(|(_, kind)| kind.name).collect();
        let (name, own) = (procedure.name(), tier_kind::<M>(tier).name);
        let message = format!("`{name}` rolls the {}, not the {own}", others.join(" and "));
        return Err(Problem::new("strategy", message)
            .hint("name them in `rollout.tiers`, or use another strategy"));
    }
    if tier == TierId::MAIN { M::admit_procedure(world, procedure) } else { Ok(()) }
}
