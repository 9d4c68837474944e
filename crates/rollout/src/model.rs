//! The half of a system that needs no run: its types, and what it makes of a scenario.

use rollcast_kube::{KubernetesConfig, Template};
use rollcast_ledger::{Cause, TierId};

use crate::commands::AdminCommand;
use crate::knob::SettingPaths;
use crate::notes::{Notes, Problem};
use crate::procedure::{OwnStrategy, Procedure, ProcedureKeys};
use crate::tiers::{TierKind, Tiers};
use crate::verb::ActionKeys;

/// One system, with all its tiers. These functions validate a scenario, once, and
/// [`Workload`](crate::Workload) runs it. Where no tier is named, the main one is meant.
pub trait Model: Sized + 'static {
    /// The scenario's block for this system, as the user writes it.
    type Config: PartialEq;
    /// The scenario's `tiers` block, as the user writes it.
    type Tiers: Tiers<Self::Config>;
    /// The keys that it adds to a fault or step.
    type Actions: ActionKeys;
    /// Those that it adds to `rollout` and to its phases.
    type Procedures: ProcedureKeys;
    /// The validated settings and timings of one pod spec.
    type Spec: Send + Sync;
    /// What all runs of a scenario share: topics, bundles, traffic.
    type World: Send + Sync;
    /// Its own timers and messages. Keep it small: it sits in the event queue.
    type Event;
    /// What an operator can ask of it.
    type Command: AdminCommand;
    /// What an operator can learn of it, from its admin API and from monitoring.
    type Admin<'a>;

    /// The tier that the scenario's top-level blocks describe.
    const MAIN_TIER: TierKind;
    /// Whether it has a lag for an autoscaler to read.
    const HAS_LAG: bool = false;
    /// The causes that its results list even at zero.
    const CAUSES: &'static [Cause] = &[];
    /// What a study must know of its settings.
    const PATHS: SettingPaths = SettingPaths::NONE;

    /// Fills in the Kubernetes settings whose default depends on the workload.
    fn default_kubernetes(_config: &mut KubernetesConfig, _scripted: bool) {}

    /// Validates what runs at the start.
    fn world(
        config: &Self::Config,
        tiers: &Self::Tiers,
        notes: &mut Notes,
    ) -> Result<Self::World, Problem>;

    /// Validates one pod spec. `config` is `running` with some overrides applied; refuse those
    /// that a pod or a revision cannot change.
    fn spec(
        config: &Self::Config,
        running: &Self::Config,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<Self::Spec, Problem>;

    /// How many pods the spec asks for.
    fn replicas(spec: &Self::Spec) -> u32;

    /// Whether the two run the same pods, and differ at most in their number or in partitions.
    fn same_pods(one: &Self::Config, other: &Self::Config) -> bool;

    /// The namespaces or topics, in the order in which a run adds them to the ledger.
    fn group_names(world: &Self::World) -> Vec<String>;

    /// Refuses an action that names something that cannot exist. The problem's path is filled in
    /// by the caller.
    fn admit(_world: &Self::World, _action: &Action<Self>) -> Result<(), Problem> {
        Ok(())
    }

    /// Refuses a procedure that these settings rule out. The problem's path is
    /// relative to the phase, such as `strategy`.
    fn admit_procedure(_world: &Self::World, _procedure: &Procedure) -> Result<(), Problem> {
        Ok(())
    }

    /// Whether a tier can follow one of the system's own strategies.
    fn follows(tier: TierId, _strategy: OwnStrategy) -> bool {
        tier == TierId::MAIN
    }
}

/// A fault or step that only the system `M` can carry out.
pub type Action<M> = <<M as Model>::Actions as ActionKeys>::Action;

/// The validated settings of one pod spec of a tier beside the main one.
pub type TierSpec<M> = <<M as Model>::Tiers as Tiers<<M as Model>::Config>>::Spec;

/// The blocks of a scenario that describe pods, and that a revision can change.
pub struct Blocks<M: Model> {
    /// `kubernetes`.
    pub kubernetes: KubernetesConfig,
    /// The system's own block.
    pub main: M::Config,
    /// `tiers`.
    pub tiers: M::Tiers,
}

/// The system's own keys in the maps that it shares with a [`RunConfig`](crate::config::RunConfig).
/// Each list is as long as its counterpart there.
pub struct OwnKeys<M: Model> {
    /// Of `faults`.
    pub faults: Vec<M::Actions>,
    /// Of `rollout`.
    pub rollout: M::Procedures,
    /// Of `rollout.steps`.
    pub steps: Vec<M::Actions>,
    /// Of `rollout.phases`.
    pub phases: Vec<M::Procedures>,
}

/// Every tier that a system can have, the main one first.
pub fn tier_kinds<M: Model>() -> impl Iterator<Item = (TierId, TierKind)> + Clone {
    (0..=M::Tiers::KINDS.len() as u8).map(|tier| (TierId(tier), tier_kind::<M>(TierId(tier))))
}

/// The names of one of a system's tiers.
pub fn tier_kind<M: Model>(tier: TierId) -> TierKind {
    usize::from(tier.0).checked_sub(1).map_or(M::MAIN_TIER, |index| M::Tiers::KINDS[index])
}
