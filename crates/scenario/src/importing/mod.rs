//! `import`: a user's own files as a commented scenario.

mod render;
mod variants;

use std::path::PathBuf;
use std::time::Duration;

use rollcast_document::{Diagnostic, Node, Origin, Override, Source, quote};
use rollcast_engine::Span;
use rollcast_import::{Import, Options};

use crate::{BASE, LAYOUT, Scenario, models};

/// Results list this many made-up values; the scenario's comments mark all.
const LISTED_PLACEHOLDERS: usize = 100;
/// A longer key is not valid YAML.
const LONGEST_KEY: usize = 1_000;

/// What the files leave open.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// The Pulsar chart under Helm values: an Apache chart's version, or `datastax`.
    pub chart: Option<String>,
    /// The active Spring profiles.
    pub profiles: Vec<String>,
    /// Which workload, as `NAME` or `NAME/CONTAINER`; or which block of an umbrella chart.
    pub workload: Option<String>,
    /// The time between the first and last `kafka-consumer-groups --describe`.
    pub gap: Option<Span>,
    /// The Pulsar namespace of a bundle list that names none.
    pub namespace: Option<String>,
    /// Which consumer group.
    pub group: Option<String>,
}

impl From<ImportOptions> for Options {
    fn from(options: ImportOptions) -> Self {
        let ImportOptions { chart, profiles, workload, gap, namespace, group } = options;
        let gap = gap.map(|gap| Duration::from_micros(gap.as_micros()));
        Self { chart, profiles, workload, gap, namespace, group }
    }
}

/// What an import gives.
#[derive(Clone, Debug)]
pub struct Imported {
    /// A valid scenario, whose comments say where each value came from.
    pub scenario: String,
    /// The warnings and what is missing, for someone who pipes the scenario on unread.
    pub remarks: Vec<String>,
}

/// Imports the files at `paths`; `-` is standard input.
pub fn import(paths: &[PathBuf], options: &ImportOptions) -> Result<Imported, Diagnostic> {
    import_sources(paths.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?, options)
}

/// Imports files that are already read.
pub fn import_sources(
    sources: Vec<Source>,
    options: &ImportOptions,
) -> Result<Imported, Diagnostic> {
    let names: Vec<String> = sources.iter().map(|source| source.name().into()).collect();
    let import = rollcast_import::read(sources, &options.clone().into(), &models::catalogue())?;
    let tree = to_tree(&import)?;
    // Validating the tree, not the text, lets an error point into the user's own file.
    let scenario = Scenario::from_tree(tree.clone(), Vec::new())?;
    let mut variants = variants::worth_trying(&import);
    variants.retain(|variant| scenario.resolve(BASE, &variant.overrides).is_ok());

    let missing = import
        .missing
        .iter()
        .map(|missing| format!("not found: {} ({})", missing.what, missing.remedy));
    let remarks = import.warnings.iter().map(ToString::to_string).chain(missing).collect();
    Ok(Imported { scenario: render::scenario(&names, &import, &tree, &variants), remarks })
}

/// The settings of `import` as a scenario's tree.
pub(crate) fn to_tree(import: &Import) -> Result<Node, Diagnostic> {
    let origin = Origin::label("the imported files");
    let mut tree = Node::map([], &origin);
    if let Some(name) = &import.name {
        tree.insert("name", Node::string(name, &origin));
    }
    tree.insert(import.system.key(), Node::map([], &origin));
    for setting in &import.settings {
        LAYOUT.apply(&mut tree, &Override::new(&setting.path, setting.value.clone())?)?;
    }
    let made_up = import
        .placeholders
        .iter()
        .filter(|path| quote(path).len() < LONGEST_KEY)
        .take(LISTED_PLACEHOLDERS)
        .filter_map(|path| Some((path.as_str(), LAYOUT.find(&tree, &path.parse().ok()?)?.clone())));
    let placeholders = Node::map(made_up, &origin);
    tree.insert("placeholders", placeholders);
    Ok(tree)
}
