//! `import`: a user's own files as a commented scenario.

mod render;
mod variants;

use rollcast_document::{Diagnostic, Origin, Source};
use rollcast_import::{Files, Kubectl, Missing, Options};

use crate::from::{Beneath, to_tree};
use crate::models;
use crate::scenario::{BASE, Scenario};

/// What an import gives.
#[derive(Clone, Debug)]
pub struct Imported {
    /// A valid scenario, whose comments say where each value came from.
    pub scenario: String,
    /// The warnings and what is missing, for someone who pipes the scenario on unread.
    pub remarks: Vec<String>,
}

/// Imports `sources`.
pub fn import_sources(sources: Vec<Source>, options: &Options) -> Result<Imported, Diagnostic> {
    let names: Vec<String> = sources.iter().map(|source| source.name().into()).collect();
    written(&names, &Files::recognise(sources)?, options, Vec::new())
}

/// Imports a workload of the cluster that `kubectl` reaches, with `sources` over what it returns.
pub fn import_cluster(
    kubectl: &Kubectl,
    sources: Vec<Source>,
    options: &Options,
) -> Result<Imported, Diagnostic> {
    let mut names = vec![format!("the context {}", kubectl.context())];
    names.extend(sources.iter().map(|source| source.name().into()));
    let own = Files::recognise(sources)?;
    let fetched = rollcast_import::fetch(kubectl, options.workload.as_deref())?;
    let options = Options { workload: Some(fetched.workload), ..options.clone() };
    written(&names, &fetched.files.and(own), &options, fetched.missing)
}

/// `unread` is what could not be fetched.
fn written(
    names: &[String],
    files: &Files,
    options: &Options,
    unread: Vec<Missing>,
) -> Result<Imported, Diagnostic> {
    let mut import = files.import(options, &models::catalogue())?;
    import.missing.splice(0..0, unread);
    let mut beneath =
        Beneath { layer: to_tree(&import)?, changes: Vec::new(), warnings: Vec::new() };
    if let Some(pending) = &import.pending {
        beneath.add_revision(&import, pending, files, &Origin::label("the pending revision"))?;
    }
    if beneath.changes.is_empty() && import.pending.is_some() {
        beneath.layer.child_mut("rollout", &Origin::label("")).remove("to");
    }
    import.notes.extend(beneath.warnings);
    // Validating the tree, not the text, lets an error point into the user's own file.
    let scenario = Scenario::from_tree(beneath.layer.clone(), Vec::new())?;
    let mut variants = variants::worth_trying(&import, &beneath.layer);
    variants.retain(|variant| scenario.resolve(BASE, &variant.overrides).is_ok());

    let missing = import
        .missing
        .iter()
        .map(|missing| format!("not found: {} ({})", missing.what, missing.remedy));
    let remarks = import.warnings.iter().map(ToString::to_string).chain(missing).collect();
    Ok(Imported { scenario: render::scenario(names, &import, &beneath.layer, &variants), remarks })
}
