//! The knobs that need no knowledge of what runs in the pods.

use rollcast_kube::{Kind, SpecId, Template};
use rollcast_ledger::TierId;

use super::build::Plan;
use crate::finding::Fix;
use crate::knob::{Dial, Knob};
use crate::model::{Model, tier_kind};
use crate::procedure::Procedure;

impl<W: Model> Plan<W> {
    /// Whether the rollout is an ordinary upgrade, for which another strategy could stand in.
    pub fn replaces_pods(&self) -> bool {
        let mut rolls = self.phases.iter().flat_map(|phase| phase.rolled()).peekable();
        rolls.peek().is_some() && rolls.all(|(_, roll)| roll.procedure.is_deploy())
    }

    /// Where to set the strategy of `tier`, and of no other.
    pub fn strategy_path(&self, tier: TierId) -> String {
        let is_alone = self.phases.iter().all(|phase| {
            phase.rolled().all(|(id, roll)| id == tier && roll.procedure == phase.procedure)
        });
        match is_alone {
            true => "rollout.strategy".to_owned(),
            false => format!("rollout.strategies.{}", tier_kind::<W>(tier).name),
        }
    }

    /// The strategy, the pace and the grace period of each tier that is rolled beside the main one.
    pub fn knobs_of_other_tiers(&self) -> Vec<Knob> {
        let mut knobs = Vec::new();
        for (tier, block, template, procedure) in self.other_tiers_rolled() {
            let name = tier_kind::<W>(tier).name;
            let gated = Fix::new(format!("Delete the {name} one by one, and check each"))
                .set(self.strategy_path(tier), "on-delete");
            let is_ungated = self.replaces_pods()
                && template.kind == Kind::StatefulSet
                && matches!(procedure, Procedure::RollingUpdate | Procedure::Recreate);
            knobs.push(Knob::new(format!("strategy of {name}"), [is_ungated.then_some(gated)]));
            for mut knob in [Knob::pace(&block, template), Knob::grace(&block, template)] {
                knob.choices.iter_mut().for_each(|fix| fix.title += &format!(", for the {name}"));
                knobs.push(knob);
            }
        }
        knobs
    }

    /// The pace of each of those tiers that Kubernetes rolls by itself.
    pub fn dials_of_other_tiers(&self) -> Vec<Dial> {
        self.other_tiers_rolled()
            .filter(|(.., procedure)| **procedure == Procedure::RollingUpdate)
            .map(|(_, block, template, _)| Dial::pace(&block, template))
            .collect()
    }

    /// Each with the path of its `kubernetes` block, and the procedure that first rolls it.
    fn other_tiers_rolled(&self) -> impl Iterator<Item = (TierId, String, &Template, &Procedure)> {
        self.catalogs.iter().skip(1).filter_map(|(tier, catalog)| {
            let mut rolls = self.phases.iter().flat_map(|phase| phase.rolled());
            let (_, roll) = rolls.find(|(id, _)| *id == tier)?;
            let block = format!("tiers.{}.kubernetes", tier_kind::<W>(tier).name);
            Some((tier, block, &catalog.templates[SpecId(0)], &roll.procedure))
        })
    }
}
