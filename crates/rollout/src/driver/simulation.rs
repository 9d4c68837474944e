//! A plan with its workload's type erased.

use std::sync::Arc;

use rollcast_engine::Time;
use rollcast_kube::Catalog;
use rollcast_ledger::Cause;

use super::run;
use crate::knob::{Dial, Knob, Overview, SettingPaths};
use crate::model::tier_kinds;
use crate::notes::Notes;
use crate::outcome::{Outcome, Run, Simulation, TierSummary};
use crate::plan::{Phase, Plan};
use crate::procedure::{OwnStrategy, ProcedureKeys};
use crate::strategy::PodStrategy;
use crate::tiers::ByTier;
use crate::workload::Workload;

impl<W: Workload> Simulation for Plan<W> {
    fn run(&self, run: Run) -> Outcome {
        run::run(self, run, None)
    }

    fn run_with(&self, run: Run, strategy: &mut dyn PodStrategy) -> Outcome {
        run::run(self, run, Some(strategy))
    }

    fn phases(&self) -> &[Phase] {
        &self.phases
    }

    fn catalogs(&self) -> &ByTier<Arc<Catalog>> {
        &self.catalogs
    }

    fn notes(&self) -> &Notes {
        &self.notes
    }

    fn knobs(&self) -> Vec<Knob> {
        W::knobs(self)
    }

    fn dials(&self) -> Vec<Dial> {
        W::dials(self)
    }

    fn overview(&self) -> Overview {
        let (overview, factor) = (W::overview(self), self.traffic.factor_at(Time::ZERO));
        Overview {
            msg_rate: overview.msg_rate * factor,
            load: overview.load.map(|load| load * factor),
            ..overview
        }
    }

    fn group_names(&self) -> Vec<String> {
        W::group_names(&self.world)
    }

    fn causes(&self) -> &'static [Cause] {
        W::CAUSES
    }

    fn paths(&self) -> SettingPaths {
        W::PATHS
    }

    fn own_strategies(&self) -> &'static [OwnStrategy] {
        W::Procedures::STRATEGIES
    }

    fn tiers(&self) -> Vec<TierSummary> {
        let summary = |(id, kind)| TierSummary {
            id,
            kind,
            replicas: self.replicas.get(id).copied(),
            is_rolled: self.phases.iter().any(|phase| phase.rolled().any(|(tier, _)| tier == id)),
        };
        tier_kinds::<W>().map(summary).collect()
    }
}
