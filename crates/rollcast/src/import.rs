//! From a user's own files to a scenario.

use rollcast_engine::Span;
use rollcast_scenario::{ImportOptions, Imported, Kubectl, import_cluster, import_sources};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::file::{File, sources};

/// The flags of `rollcast import`, which are also keys of a scenario's `from`.
///
/// ```
/// let file = rollcast::File::new("consumer.properties", "group.id=a\nsession.timeout.ms=12000\n");
/// assert!(rollcast::Import::default().files(&[file])?.scenario.contains("12000"));
/// # Ok::<(), rollcast::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Import {
    /// The Pulsar chart under Helm values: an Apache chart's version, or `datastax`.
    pub chart: Option<String>,
    /// The active Spring or Quarkus profiles, with commas between them.
    pub profile: Option<String>,
    /// The workload to take, where there are several.
    pub workload: Option<String>,
    /// The time between two snapshots of `kafka-consumer-groups --describe`, such as `30s`.
    pub gap: Option<String>,
    /// The Pulsar namespace of a bundle list that names none.
    pub namespace: Option<String>,
    /// The consumer group to take, where there are several.
    pub group: Option<String>,
}

impl Import {
    /// Imports Helm values, manifests, properties, metrics and logs. Later files override earlier ones.
    pub fn files(&self, files: &[File]) -> Result<Imported, Error> {
        Ok(import_sources(sources(files), &self.options()?)?)
    }

    /// Imports a workload with read-only `kubectl` calls, and lays `files` over it. `tell` hears
    /// which context is read.
    pub fn cluster(
        &self,
        context: Option<&str>,
        files: &[File],
        tell: &dyn Fn(&str),
    ) -> Result<Imported, Error> {
        let options = self.options()?;
        let kubectl = Kubectl::new("kubectl", context, Kubectl::TIMEOUT)?;
        tell(&format!("reading the context `{}`", kubectl.context()));
        Ok(import_cluster(&kubectl, sources(files), &options)?)
    }

    fn options(&self) -> Result<ImportOptions, Error> {
        let Self { chart, profile, workload, gap, namespace, group } = self.clone();
        let profiles =
            profile.iter().flat_map(|all| all.split(',')).map(|one| one.trim().into()).collect();
        let gap = gap.map(|gap| gap.parse::<Span>().map(Into::into)).transpose();
        let gap = gap.map_err(|error| Error::input(format!("the gap is no duration: {error}")))?;
        Ok(ImportOptions { chart, profiles, workload, gap, namespace, group })
    }
}
