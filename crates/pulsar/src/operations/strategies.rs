//! Pulsar's own strategies, and where their options are written.

use rollcast_rollout::config::OwnOptions;
use rollcast_rollout::{
    MOST_PODS, OwnProcedure, OwnStrategy, Problem, Procedure, ProcedureKeys, Sequel, StrategyKind,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::options::{Canary, Precautions, ReplacePool};

const REPLACE_POOL: OwnStrategy = OwnStrategy {
    name: "replace-pool",
    meaning: "Pulsar: a new pool takes each old broker's bundles before that broker stops.",
    kind: StrategyKind::NewPool,
};
const CANARY: OwnStrategy = OwnStrategy {
    name: "canary",
    meaning: "Pulsar: a few new brokers serve chosen namespaces under an isolation policy.",
    kind: StrategyKind::Canary,
};

/// Pulsar's keys in `rollout`, or in one of its phases.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct PulsarProcedures {
    #[schemars(skip)]
    on_delete: Option<Precautions>,
    /// Options of `replace-pool`.
    replace_pool: Option<ReplacePool>,
    /// Options of `canary`.
    canary: Option<Canary>,
}

impl From<ReplacePool> for Procedure {
    fn from(options: ReplacePool) -> Self {
        Self::own(REPLACE_POOL, OwnOptions::new(options))
    }
}

impl ProcedureKeys for PulsarProcedures {
    const STRATEGIES: &'static [OwnStrategy] = &[REPLACE_POOL, CANARY];

    fn procedure(
        &self,
        strategy: OwnStrategy,
        rollout: &Self,
        path: &str,
    ) -> Result<Procedure, Problem> {
        let replace_pool = |own| {
            let options = chosen(own, &rollout.replace_pool);
            check_pace(path, "replace_pool", options.unloads_per_second).map(|()| options.into())
        };
        if strategy == REPLACE_POOL {
            return replace_pool(&self.replace_pool);
        }
        let canary = chosen(&self.canary, &rollout.canary);
        Problem::unless_in(format!("{path}.canary.brokers"), canary.brokers, 1..=MOST_PODS)?;
        Problem::unless_in(format!("{path}.canary.min_limit"), canary.min_limit, 1..=MOST_PODS)?;
        check_pace(path, "canary", canary.unloads_per_second)?;
        let (procedure, rollback) = (replace_pool(&self.replace_pool)?, replace_pool(&None)?);
        let sequel = Some(Box::new(Sequel { then: canary.then, procedure, rollback }));
        Ok(Procedure::Own(OwnProcedure { strategy, options: OwnOptions::new(canary), sequel }))
    }

    fn on_delete(&self, rollout: &Self, path: &str) -> Result<OwnOptions, Problem> {
        let precautions = chosen(&self.on_delete, &rollout.on_delete);
        check_pace(path, "on_delete", precautions.unloads_per_second)?;
        Ok(OwnOptions::new(precautions))
    }
}

fn chosen<T: Clone + Default>(own: &Option<T>, inherited: &Option<T>) -> T {
    own.as_ref().or(inherited.as_ref()).cloned().unwrap_or_default()
}

fn check_pace(path: &str, key: &str, per_second: f64) -> Result<(), Problem> {
    Problem::unless_in(format!("{path}.{key}.unloads_per_second"), per_second, 0.001..=1e6)
        .map(drop)
}
