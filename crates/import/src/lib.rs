//! Operators' own files in, scenario settings with their origins out.
//!
//! Only values on a list of wanted ones are ever copied, which is what keeps credentials out.

mod content;
mod files;
mod formats;
mod import;
mod kafka;
mod kubernetes;
mod pulsar;
mod revision;
mod samples;

use std::sync::Arc;
use std::time::Duration;

use rollcast_document::{Diagnostic, Source};

pub use self::files::Files;
pub use self::import::{Import, Missing, Setting, System, Warning};

/// What the files leave open.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The Pulsar chart under Helm values: an Apache chart's version, or `datastax`.
    pub chart: Option<String>,
    /// The active Spring profiles.
    pub profiles: Vec<String>,
    /// Which workload, as `NAME` or `NAME/CONTAINER`; or which block of an umbrella chart.
    pub workload: Option<String>,
    /// The time between the first and last `kafka-consumer-groups --describe`.
    pub gap: Option<Duration>,
    /// The Pulsar namespace of a bundle list that names none.
    pub namespace: Option<String>,
    /// Which consumer group.
    pub group: Option<String>,
}

/// The native settings that the models know.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// The `broker.conf` keys that are modelled.
    pub broker_keys: Vec<&'static str>,
    /// Real `broker.conf` keys that are not, and so are no slips for modelled ones.
    pub other_broker_keys: Vec<&'static str>,
    /// The consumer properties that are modelled.
    pub consumer_keys: Vec<&'static str>,
}

/// Reads `sources`, each recognised by its content, with later ones lying over earlier ones.
pub fn read(
    sources: impl IntoIterator<Item = Source>,
    options: &Options,
    catalogue: &Catalogue,
) -> Result<Import, Diagnostic> {
    Files::recognise(sources)?.import(options, catalogue)
}

/// The lines of `source` with their numbers, from 1.
fn numbered_lines(source: &Arc<Source>) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(source.text().lines())
}
