//! Layers of settings in, a validated scenario out.
//!
//! The layers are, weakest first: the models' defaults, the files under `from`, the scenario's own
//! file, `--set`, a variant, and a sweep's point. Every value keeps its origin through all of them.

mod commit;
mod edit;
mod export;
mod from;
mod hash;
mod header;
mod importing;
mod layers;
mod layout;
mod models;
mod own_keys;
mod resize;
mod resolve;
mod scenario;
mod schema;
mod services;

pub use edit::with_setting;
pub use importing::{Imported, import_cluster, import_sources};
pub use resolve::Resolved;
pub use rollcast_document::{
    Diagnostic, Fault, Node, Origin, Override, Source, looks_secret, printable, suggest,
};
pub use rollcast_import::{Commit, Kubectl, Options as ImportOptions, Snippet, System};
pub use scenario::{
    BASE, Check, MAX_RUNS, MAX_VARIANTS, NEXT_ROLLOUT, Scenario, Variant, Workload,
};
pub use schema::schema;
pub use services::{Edit, Refused, Service, Services, Unmodelled};
