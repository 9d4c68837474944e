//! One controller's object.

use super::deployment::ReplicaSets;
use crate::catalog::{Catalog, RevisionId};
use crate::message::Update;

/// A StatefulSet or a Deployment.
#[derive(Clone, Debug)]
pub struct Set {
    /// Its name, which starts its pods' names.
    pub name: String,
    /// False once it is deleted: its pods are then orphans, which nothing replaces.
    pub exists: bool,
    /// How many pods it keeps.
    pub replicas: u32,
    /// The revision of its pod template.
    pub revision: RevisionId,
    /// Its update strategy.
    pub update: Update,
    /// A StatefulSet's rolling update leaves the ordinals below this alone.
    pub partition: u32,
    /// The last revision that all its pods ran, which ordinals below a partition keep.
    pub(crate) settled_revision: RevisionId,
    pub(crate) replica_sets: ReplicaSets,
}

impl Set {
    pub(crate) fn first(catalog: &Catalog, replicas: u32) -> Self {
        Self {
            exists: !catalog.scripted,
            ..Self::new(catalog.prefix.into(), RevisionId(0), replicas, catalog)
        }
    }

    pub(crate) fn new(
        name: String,
        revision: RevisionId,
        replicas: u32,
        catalog: &Catalog,
    ) -> Self {
        Self {
            name,
            exists: true,
            replicas,
            revision,
            update: Update::OnDelete,
            partition: 0,
            settled_revision: revision,
            replica_sets: ReplicaSets::new(revision, replicas, catalog.template(revision)),
        }
    }
}
