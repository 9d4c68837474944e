//! Turns layers of overrides into each tier's pod specs and revisions.

use std::collections::BTreeMap;
use std::rc::Rc;

use rollcast_engine::Table;
use rollcast_kube::{Catalog, KubernetesConfig, Revision, RevisionId, Slot, SpecId, Template};
use rollcast_ledger::TierId;

use super::template;
use crate::config::{RunConfig, StrategyName};
use crate::model::{Blocks, Model, TierSpec, tier_kinds};
use crate::notes::{Layer, Notes, Problem};
use crate::tiers::{ByTier, MOST_PODS, Tiers};

type Source<'s, W, E> = dyn FnMut(&[Layer]) -> Result<Blocks<W>, E> + 's;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Difference {
    Nothing,
    /// Only the number of pods or partitions.
    Size,
    /// A StatefulSet's `partition`, and perhaps the size.
    Partition,
    Pods,
}

pub(super) struct SpecBuilder<'s, W: Model, E> {
    source: &'s mut Source<'s, W, E>,
    read: BTreeMap<Vec<Layer>, Rc<Blocks<W>>>,
    pub(super) running: Rc<Blocks<W>>,
    pub(super) tiers: ByTier<TierSpecs<W>>,
    /// Those of the main tier.
    pub(super) specs: Table<SpecId, W::Spec>,
    pub(super) notes: Notes,
}

pub(super) struct TierSpecs<W: Model> {
    /// The layer of each slot that has overrides.
    pod_layers: BTreeMap<Slot, Layer>,
    /// The layers that make each revision.
    revision_layers: Table<RevisionId, Vec<Layer>>,
    known: BTreeMap<Vec<Layer>, SpecId>,
    /// Where its `kubernetes` block stands.
    pub(super) path: String,
    pub(super) replicas: Table<SpecId, u32>,
    /// Empty for the main tier.
    pub(super) specs: Table<SpecId, TierSpec<W>>,
    pub(super) catalog: Catalog,
}

impl<'s, W: Model, E: From<Problem>> SpecBuilder<'s, W, E> {
    /// Builds revision 0 of each tier.
    pub(super) fn new(config: &RunConfig, source: &'s mut Source<'s, W, E>) -> Result<Self, E> {
        let scripted = config.rollout.strategy == Some(StrategyName::Scripted);
        let running = Rc::new(source(&[])?);
        let is_present =
            |tier| tier == TierId::MAIN || running.tiers.pods(tier, scripted).is_some();
        let present = tier_kinds::<W>().filter(|&(tier, _)| is_present(tier));
        let mut tiers: ByTier<TierSpecs<W>> = present
            .map(|(tier, kind)| {
                let (prefix, within) = (kind.pod_prefix, format!("tiers.{}.", kind.name));
                let specs = TierSpecs {
                    pod_layers: BTreeMap::new(),
                    revision_layers: Table::default(),
                    known: BTreeMap::new(),
                    path: format!("{}kubernetes", if tier == TierId::MAIN { "" } else { &within }),
                    replicas: Table::default(),
                    specs: Table::default(),
                    catalog: Catalog { prefix, tier: tier.0, scripted, ..Catalog::default() },
                };
                (tier, specs)
            })
            .collect();
        let find = |tiers: &ByTier<TierSpecs<W>>, name: &str| {
            tiers.iter().find_map(|(tier, specs)| Some((tier, specs.catalog.slot_named(name)?)))
        };
        let actions = config.rollout.steps.iter().chain(&config.faults);
        for name in actions.filter_map(|action| action.start.as_ref()) {
            if find(&tiers, name).is_none() {
                tiers[TierId::MAIN].catalog.extra_names.push(name.clone());
            }
        }
        for name in config.pods.keys() {
            if let Some((tier, slot)) = find(&tiers, name) {
                tiers[tier].pod_layers.insert(slot, vec!["pods".into(), name.clone()]);
            }
        }
        let read = BTreeMap::from([(Vec::new(), running.clone())]);
        let (specs, notes) = (Table::default(), Notes::default());
        let mut builder = Self { source, read, running, tiers, specs, notes };
        for tier in builder.tiers.ids() {
            builder.add_revision(tier, Vec::new())?;
        }
        Ok(builder)
    }

    pub(super) fn is_scripted(&self) -> bool {
        self.tiers[TierId::MAIN].catalog.scripted
    }

    pub(super) fn add_revision(
        &mut self,
        tier: TierId,
        layers: Vec<Layer>,
    ) -> Result<RevisionId, E> {
        let spec = self.spec(tier, &layers)?;
        let revision = self.tiers[tier].revision_layers.push(layers);
        let slots: Vec<Slot> = self.tiers[tier].pod_layers.keys().copied().collect();
        let by_slot = (slots.into_iter())
            .map(|slot| Ok((slot, self.spec_in(tier, revision, slot, None)?)))
            .collect::<Result<_, E>>()?;
        Ok(self.tiers[tier].catalog.revisions.push(Revision { spec, by_slot }))
    }

    /// The spec of `revision` in `slot`, with one more layer on top.
    pub(super) fn spec_in(
        &mut self,
        tier: TierId,
        revision: RevisionId,
        slot: Slot,
        top: Option<Layer>,
    ) -> Result<SpecId, E> {
        let own = &self.tiers[tier];
        let mut layers = own.revision_layers[revision].clone();
        layers.extend(own.pod_layers.get(&slot).cloned().into_iter().chain(top));
        self.spec(tier, &layers)
    }

    /// What changes for a tier between two stacks of layers.
    pub(super) fn difference(
        &mut self,
        tier: TierId,
        one: &[Layer],
        other: &[Layer],
    ) -> Result<Difference, E> {
        let (before, after) = (self.blocks(one)?, self.blocks(other)?);
        let (replicas, mut kubernetes) = self.pods(tier, &before, one)?;
        let (new_replicas, new_kubernetes) = self.pods(tier, &after, other)?;
        let partition = std::mem::replace(&mut kubernetes.partition, new_kubernetes.partition);
        let (same_pods, same_size) = match tier {
            TierId::MAIN => (W::same_pods(&before.main, &after.main), before.main == after.main),
            _ => {
                let (before, after) = ((&before.tiers, &before.main), (&after.tiers, &after.main));
                (W::Tiers::same_pods(tier, before, after), replicas == new_replicas)
            }
        };
        Ok(if kubernetes != new_kubernetes || !same_pods {
            Difference::Pods
        } else if partition != new_kubernetes.partition {
            Difference::Partition
        } else if same_size {
            Difference::Nothing
        } else {
            Difference::Size
        })
    }

    pub(super) fn spec(&mut self, tier: TierId, layers: &[Layer]) -> Result<SpecId, E> {
        if let Some(&spec) = self.tiers[tier].known.get(layers) {
            return Ok(spec);
        }
        let blocks = self.blocks(layers)?;
        let (replicas, kubernetes) = self.pods(tier, &blocks, layers)?;
        let warned = self.notes.warnings.len();
        let template = (self.validate(tier, &blocks, replicas, kubernetes))
            .map_err(|problem| Problem { layers: layers.to_vec(), ..problem })?;
        for warning in &mut self.notes.warnings[warned..] {
            warning.layers = layers.to_vec();
        }
        let own = &mut self.tiers[tier];
        let id = own.catalog.templates.push(template);
        own.known.insert(layers.to_vec(), id);
        Ok(id)
    }

    fn validate(
        &mut self,
        tier: TierId,
        blocks: &Blocks<W>,
        replicas: Option<u32>,
        mut kubernetes: KubernetesConfig,
    ) -> Result<Template, Problem> {
        let (scripted, notes) = (self.is_scripted(), &mut self.notes);
        let own = &mut self.tiers[tier];
        if tier == TierId::MAIN {
            W::default_kubernetes(&mut kubernetes, scripted);
        }
        let template = template::validate(&own.path, &kubernetes, scripted, notes)?;
        if own.catalog.templates.get(SpecId(0)).is_some_and(|first| first.kind != template.kind) {
            let problem =
                Problem::new(format!("{}.kind", own.path), "a rollout cannot change the kind");
            return Err(problem.hint("set it at the top level or in a variant"));
        }
        if let Some(replicas) = replicas {
            let path = own.path.replace(".kubernetes", ".replicas");
            own.replicas.push(Problem::unless_in(path, replicas, 1..=MOST_PODS)?);
            let running = &self.running.tiers;
            own.specs.push(blocks.tiers.spec(tier, running, &blocks.main, &template, notes)?);
        } else {
            let spec = W::spec(&blocks.main, &self.running.main, &template, notes)?;
            debug_assert!(W::replicas(&spec) <= MOST_PODS, "the workload checks its size");
            own.replicas.push(W::replicas(&spec));
            self.specs.push(spec);
        }
        Ok(template)
    }

    /// A tier's size and its `kubernetes` block. Only the workload knows the main tier's size.
    fn pods(
        &self,
        tier: TierId,
        blocks: &Blocks<W>,
        layers: &[Layer],
    ) -> Result<(Option<u32>, KubernetesConfig), Problem> {
        for (other, kind) in tier_kinds::<W>().skip(1) {
            if blocks.tiers.pods(other, false).is_some() != self.tiers.get(other).is_some() {
                let message = "a rollout cannot add or remove a tier";
                let problem = Problem::new(format!("tiers.{}", kind.name), message)
                    .hint("list it under `tiers` at the top level, or in a variant");
                return Err(Problem { layers: layers.to_vec(), ..problem });
            }
        }
        let own = (tier != TierId::MAIN).then(|| blocks.tiers.pods(tier, self.is_scripted()));
        Ok(match own.flatten() {
            Some((replicas, kubernetes)) => (Some(replicas), kubernetes),
            None => (None, blocks.kubernetes.clone()),
        })
    }

    fn blocks(&mut self, layers: &[Layer]) -> Result<Rc<Blocks<W>>, E> {
        if let Some(blocks) = self.read.get(layers) {
            return Ok(blocks.clone());
        }
        let blocks = Rc::new((self.source)(layers)?);
        self.read.insert(layers.to_vec(), blocks.clone());
        Ok(blocks)
    }
}
