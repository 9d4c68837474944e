//! A system's groups of pods. Each has its own controller, revisions and disruption budget.

use std::convert::Infallible;
use std::ops::{Index, IndexMut};

use rollcast_kube::{KubernetesConfig, Template};
use rollcast_ledger::TierId;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::notes::{Notes, Problem};

/// The most pods that a scenario may ask for.
pub const MOST_PODS: u32 = 10_000;

/// A tier that a system can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TierKind {
    /// Its key under `tiers`, such as `bookies`.
    pub name: &'static str,
    /// What its pods' names start with, such as `bookie`.
    pub pod_prefix: &'static str,
}

/// A scenario's `tiers` block: the tiers beside the main one, whose block is `Main`.
pub trait Tiers<Main>: PartialEq {
    /// The validated settings and timings of one pod spec of any of these tiers.
    type Spec: Send + Sync;

    /// The tiers that it can list. The first is `TierId(1)`.
    const KINDS: &'static [TierKind];

    /// How many pods the tier has, and their Kubernetes settings with the tier's own defaults
    /// filled in. `None` if the tier is absent, and so ideal.
    fn pods(&self, tier: TierId, scripted: bool) -> Option<(u32, KubernetesConfig)>;

    /// Validates one pod spec of a tier that is present. `self` is `running` with some overrides
    /// applied; refuse those that a pod or a revision cannot change.
    fn spec(
        &self,
        tier: TierId,
        running: &Self,
        main: &Main,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<Self::Spec, Problem>;

    /// Whether the tier's processes run alike under both. Its `kubernetes` block and its number
    /// of pods are compared elsewhere.
    fn same_pods(tier: TierId, one: (&Self, &Main), other: (&Self, &Main)) -> bool;
}

/// The `tiers` block of a system that has only its main tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoTiers {}

impl<Main> Tiers<Main> for NoTiers {
    type Spec = Infallible;

    const KINDS: &'static [TierKind] = &[];

    fn pods(&self, _: TierId, _: bool) -> Option<(u32, KubernetesConfig)> {
        None
    }

    fn spec(
        &self,
        _: TierId,
        _: &Self,
        _: &Main,
        _: &Template,
        _: &mut Notes,
    ) -> Result<Infallible, Problem> {
        unreachable!("no tier is present")
    }

    fn same_pods(_: TierId, _: (&Self, &Main), _: (&Self, &Main)) -> bool {
        true
    }
}

/// A value for each tier that is present. Indexing an absent tier panics.
#[derive(Clone, Debug, PartialEq)]
pub struct ByTier<T>([Option<T>; TierId::MOST]);

impl<T> ByTier<T> {
    /// The value of a tier, if that is present.
    #[inline]
    pub fn get(&self, tier: TierId) -> Option<&T> {
        self.0.get(usize::from(tier.0))?.as_ref()
    }

    /// The tiers that are present with their values, the main one first.
    pub fn iter(&self) -> impl Iterator<Item = (TierId, &T)> + Clone {
        let present = self.0.iter().enumerate();
        present.filter_map(|(tier, value)| Some((TierId(tier as u8), value.as_ref()?)))
    }

    /// The tiers that are present.
    pub fn ids(&self) -> impl Iterator<Item = TierId> + Clone + use<T> {
        let present = self.0.each_ref().map(Option::is_some);
        (0..TierId::MOST as u8).filter(move |&tier| present[usize::from(tier)]).map(TierId)
    }

    /// Another value for each of the same tiers.
    pub fn map<U>(&self, mut make: impl FnMut(TierId, &T) -> U) -> ByTier<U> {
        self.iter().map(|(tier, value)| (tier, make(tier, value))).collect()
    }

    pub(crate) fn insert(&mut self, tier: TierId, value: T) {
        self.0[usize::from(tier.0)] = Some(value);
    }
}

impl<T> Default for ByTier<T> {
    fn default() -> Self {
        Self([const { None }; TierId::MOST])
    }
}

impl<T> FromIterator<(TierId, T)> for ByTier<T> {
    fn from_iter<I: IntoIterator<Item = (TierId, T)>>(values: I) -> Self {
        let mut all = Self::default();
        values.into_iter().for_each(|(tier, value)| all.insert(tier, value));
        all
    }
}

impl<T> Index<TierId> for ByTier<T> {
    type Output = T;

    #[inline]
    fn index(&self, tier: TierId) -> &T {
        self.get(tier).expect("the tier is present")
    }
}

impl<T> IndexMut<TierId> for ByTier<T> {
    #[inline]
    fn index_mut(&mut self, tier: TierId) -> &mut T {
        self.0[usize::from(tier.0)].as_mut().expect("the tier is present")
    }
}
