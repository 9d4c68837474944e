//! A validated scenario.

use std::mem::take;
use std::ops::Deref;
use std::sync::Arc;

use rollcast_engine::Span;
use rollcast_kube::{Catalog, Nodes, SpecId};

use super::actions::{self, Planned};
use super::phases::{self, Phase};
use super::specs::SpecBuilder;
use super::traffic::Traffic;
use super::verbs::Effect;
use crate::autoscaler::Autoscaler;
use crate::config::RunConfig;
use crate::model::{Action, Blocks, Model, OwnKeys, TierSpec};
use crate::notes::{Layer, Notes, Problem};
use crate::setup::{HasSetup, Setup, SetupOf};
use crate::tiers::{ByTier, MOST_PODS};

/// Everything that the runs of one scenario share.
pub struct Plan<W: Model> {
    setup: Setup<W::World, W::Spec, TierSpec<W>>,
    pub(crate) catalogs: ByTier<Arc<Catalog>>,
    /// How many pods each tier has at the start.
    pub(crate) replicas: ByTier<u32>,
    nodes: Option<Nodes>,
    autoscaler: Option<Autoscaler>,
    pub(crate) notes: Notes,
    pub(crate) phases: Vec<Phase>,
    /// The faults, then the steps.
    pub(crate) actions: Vec<Planned<Action<W>>>,
    pub(crate) traffic: Traffic,
    pub(crate) horizon: Span,
    pub(crate) settle_limit: Span,
    pub(crate) outage_gap: Span,
}

impl<W: Model> Plan<W> {
    /// Validates a scenario. `source` gives its blocks with the overrides at some layers applied,
    /// weakest first; with no layers, those are what runs now.
    pub fn build<E: From<Problem>>(
        config: &RunConfig,
        own: &OwnKeys<W>,
        mut source: impl FnMut(&[Layer]) -> Result<Blocks<W>, E>,
    ) -> Result<Self, E> {
        let mut builder = SpecBuilder::<W, E>::new(config, &mut source)?;
        let world = W::world(&builder.running.main, &builder.running.tiers, &mut builder.notes)?;
        let phases = phases::plan(&config.rollout, own, &world, &mut builder)?;
        let nodes = config.nodes.map(check_nodes).transpose()?;
        let autoscaler = config
            .autoscaler
            .as_ref()
            .map(|autoscaler| check_autoscaler::<W>(autoscaler, builder.is_scripted()))
            .transpose()?;
        let actions = actions::plan(config, own, &world, &phases, &mut builder)?;
        let horizon = config.horizon.unwrap_or(Span::from_secs(48 * 3600));
        if horizon == Span::ZERO {
            let problem = Problem::new("horizon", "a run cannot end as it begins");
            return Err(problem.hint("leave `horizon` out for the default of 48h").into());
        }
        let tiers = &mut builder.tiers;
        Ok(Self {
            setup: Setup {
                world,
                specs: builder.specs,
                tier_specs: tiers.ids().map(|id| (id, take(&mut tiers[id].specs))).collect(),
            },
            notes: builder.notes,
            replicas: tiers.map(|_, tier| tier.replicas[SpecId(0)]),
            catalogs: tiers.ids().map(|id| (id, take(&mut tiers[id].catalog).into())).collect(),
            nodes,
            autoscaler,
            phases,
            actions,
            traffic: Traffic::new(&config.traffic)?,
            horizon,
            settle_limit: config.settle_limit.unwrap_or(Span::from_secs(2 * 3600)),
            outage_gap: config.outage_gap.unwrap_or(Span::from_secs(1)),
        })
    }

    /// The pod templates and revisions of each tier that is present.
    pub fn catalogs(&self) -> &ByTier<Arc<Catalog>> {
        &self.catalogs
    }

    /// How many pods each tier that is present has at the start.
    pub fn replicas(&self) -> &ByTier<u32> {
        &self.replicas
    }

    /// The nodes, if the scenario lists them.
    pub fn nodes(&self) -> Option<Nodes> {
        self.nodes
    }

    /// The main tier's autoscaler, with every default filled in.
    pub fn autoscaler(&self) -> Option<&Autoscaler> {
        self.autoscaler.as_ref()
    }

    /// The factor on every `msg_rate` at the busiest hour of an ordinary day.
    pub fn peak_traffic(&self) -> f64 {
        self.traffic.peak()
    }

    /// The faults and steps that the workload itself may be asked to carry out.
    pub fn workload_actions(&self) -> impl Iterator<Item = &Action<W>> {
        self.actions.iter().filter_map(|planned| match &planned.effect {
            Effect::Workload(action) => Some(action),
            _ => None,
        })
    }

    /// The rollout's phases. There is at least one.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }
}

impl<W: Model> Deref for Plan<W> {
    type Target = SetupOf<Self>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.setup
    }
}

impl<W: Model> HasSetup for Plan<W> {
    type World = W::World;
    type Spec = W::Spec;
    type TierSpec = TierSpec<W>;

    #[inline]
    fn setup(&self) -> &SetupOf<Self> {
        &self.setup
    }
}

fn check_nodes(nodes: Nodes) -> Result<Nodes, Problem> {
    Problem::unless_in("nodes.count", nodes.count, 1..=MOST_PODS)?;
    Problem::unless_in("nodes.zones", nodes.zones, 1..=nodes.count)?;
    Ok(nodes)
}

fn check_autoscaler<W: Model>(config: &Autoscaler, scripted: bool) -> Result<Autoscaler, Problem> {
    let refusal = |message: String| Err(Problem::new("autoscaler", message).hint("leave it out"));
    match (W::HAS_LAG, scripted) {
        (false, _) => refusal(format!("the {} have no lag to scale on", W::MAIN_TIER.name)),
        (_, true) => refusal("a script has no controller for an autoscaler to scale".into()),
        _ => config.validated(),
    }
}
