//! Turns layers of overrides into pod specs and revisions.

use std::collections::BTreeMap;

use rollcast_engine::Table;
use rollcast_kube::{Catalog, Revision, RevisionId, Slot, SpecId};

use super::{Blocks, Layer, MOST_PODS, template};
use crate::config::{RunConfig, StrategyName};
use crate::{Notes, Problem, Workload};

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

pub(super) struct SpecBuilder<'s, W: Workload, E> {
    source: &'s mut Source<'s, W, E>,
    /// The layer of each slot that has overrides.
    pod_layers: BTreeMap<Slot, Layer>,
    /// The layers that make each revision.
    revision_layers: Table<RevisionId, Vec<Layer>>,
    known: BTreeMap<Vec<Layer>, SpecId>,
    pub(super) running: Blocks<W>,
    pub(super) specs: Table<SpecId, W::Spec>,
    pub(super) catalog: Catalog,
    pub(super) notes: Notes,
}

impl<'s, W: Workload, E: From<Problem>> SpecBuilder<'s, W, E> {
    /// Builds revision 0.
    pub(super) fn new(config: &RunConfig, source: &'s mut Source<'s, W, E>) -> Result<Self, E> {
        let scripted = config.rollout.strategy == Some(StrategyName::Scripted);
        let mut catalog = Catalog { prefix: W::POD_PREFIX, scripted, ..Catalog::default() };
        let actions = config.rollout.steps.iter().chain(&config.faults);
        for name in actions.filter_map(|action| action.start.as_ref()) {
            if catalog.slot_named(name).is_none() {
                catalog.extra_names.push(name.clone());
            }
        }
        let pod_layers = config
            .pods
            .keys()
            .filter_map(|name| Some((catalog.slot_named(name)?, vec!["pods".into(), name.clone()])))
            .collect();
        let mut builder = Self {
            running: source(&[])?,
            source,
            pod_layers,
            revision_layers: Table::default(),
            known: BTreeMap::new(),
            specs: Table::default(),
            catalog,
            notes: Notes::default(),
        };
        builder.add_revision(Vec::new())?;
        Ok(builder)
    }

    pub(super) fn add_revision(&mut self, layers: Vec<Layer>) -> Result<RevisionId, E> {
        let spec = self.spec(&layers)?;
        let revision = self.revision_layers.push(layers);
        let by_slot = (self.pod_layers.keys().copied().collect::<Vec<_>>().into_iter())
            .map(|slot| Ok((slot, self.spec_in(revision, slot, None)?)))
            .collect::<Result<_, E>>()?;
        Ok(self.catalog.revisions.push(Revision { spec, by_slot }))
    }

    /// The spec of `revision` in `slot`, with one more layer on top.
    pub(super) fn spec_in(
        &mut self,
        revision: RevisionId,
        slot: Slot,
        top: Option<Layer>,
    ) -> Result<SpecId, E> {
        let mut layers = self.revision_layers[revision].clone();
        layers.extend(self.pod_layers.get(&slot).cloned().into_iter().chain(top));
        self.spec(&layers)
    }

    /// What changes between two stacks of layers.
    pub(super) fn difference(&mut self, one: &[Layer], other: &[Layer]) -> Result<Difference, E> {
        let (mut one, other) = ((self.source)(one)?, (self.source)(other)?);
        let partition = std::mem::replace(&mut one.0.partition, other.0.partition);
        Ok(if one.0 != other.0 || !W::same_pods(&one.1, &other.1) {
            Difference::Pods
        } else if partition != other.0.partition {
            Difference::Partition
        } else if one.1 != other.1 {
            Difference::Size
        } else {
            Difference::Nothing
        })
    }

    pub(super) fn spec(&mut self, layers: &[Layer]) -> Result<SpecId, E> {
        if let Some(&spec) = self.known.get(layers) {
            return Ok(spec);
        }
        let changed = if layers.is_empty() { None } else { Some((self.source)(layers)?) };
        let (kubernetes, config) = changed.as_ref().unwrap_or(&self.running);
        let mut kubernetes = kubernetes.clone();
        W::default_kubernetes(&mut kubernetes, self.catalog.scripted);

        let warned = self.notes.warnings.len();
        let under_layers = |problem| Problem { layers: layers.to_vec(), ..problem };
        let template = template::validate(&kubernetes, self.catalog.scripted, &mut self.notes)
            .map_err(under_layers)?;
        let spec =
            W::spec(config, &self.running.1, &template, &mut self.notes).map_err(under_layers)?;
        if kubernetes.kind != self.running.0.kind {
            let problem = Problem::new("kubernetes.kind", "a rollout cannot change the kind");
            return Err(
                under_layers(problem.hint("set it at the top level or in a variant")).into()
            );
        }
        debug_assert!(W::replicas(&spec) <= MOST_PODS, "the workload checks its size");
        for warning in &mut self.notes.warnings[warned..] {
            warning.layers = layers.to_vec();
        }
        self.catalog.templates.push(template);
        let id = self.specs.push(spec);
        self.known.insert(layers.to_vec(), id);
        Ok(id)
    }
}
