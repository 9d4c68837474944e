use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rollcast_document::limits::check_listed;
use rollcast_document::{
    Diagnostic, Entry, Node, Origin, Override, Source, Step, parse_one, suggest,
};
use rollcast_import::Commit;

use crate::commit::commit;
use crate::from::{self, Beneath, Listed, Reader};
use crate::header::{HEADER_KEYS, Header, check_keys};
use crate::layout::LAYOUT;
use crate::resize::forget_owners;
use crate::resolve::{self, Resolved};

/// The name of the variant that changes nothing.
pub const BASE: &str = "base";
/// The variant in which the new revision under `from` is already running.
pub const NEXT_ROLLOUT: &str = "next-rollout";
/// The most runs that a variant may get.
pub const MAX_RUNS: u32 = 1_000_000;
/// The most variants that a file may have.
pub const MAX_VARIANTS: usize = 1_000;
const FORMAT_VERSION: u32 = 1;

/// One file with its variants, all of them valid.
#[derive(Clone, Debug)]
pub struct Scenario {
    name: Option<String>,
    seed: u64,
    runs: u32,
    checks: Vec<Check>,
    variants: Vec<Variant>,
    placeholders: Vec<Override>,
    warnings: Vec<String>,
    files: Vec<PathBuf>,
    listed: Option<Listed>,
    /// The same without the `new` files under `from`, where it was read to be checked.
    running_alone: Option<Box<Self>>,
    /// The keys that shape a run, with `from`, the file and `--set` laid over each other.
    settings: Node,
}

/// A workload's name, if a manifest gives one, and its scenario or why it has none.
pub type Workload = (Option<String>, Result<Scenario, Diagnostic>);

/// A condition on the results, not yet parsed.
#[derive(Clone, Debug)]
pub struct Check {
    /// As written.
    pub text: String,
    /// Where.
    pub origin: Origin,
}

/// An alternative to the base.
#[derive(Clone, Debug)]
pub struct Variant {
    /// What results call it.
    pub name: String,
    /// What it changes, in order.
    pub overrides: Vec<Override>,
}

impl Scenario {
    /// Reads the file at `path`, or standard input for `-`, with `set` laid over it.
    pub fn load(path: &Path, set: &[Override]) -> Result<Self, Diagnostic> {
        Self::from_source(Source::read(path)?, path.parent().unwrap_or(Path::new("")), set)
    }

    /// Reads `source`, with `set` laid over it. The files under its `from` are relative to `folder`.
    pub fn from_source(
        source: Source,
        folder: &Path,
        set: &[Override],
    ) -> Result<Self, Diagnostic> {
        let (file, listed) = parse(source, &Reader::Folder(folder), set)?;
        Self::over(&file, listed, set)
    }

    /// The same, with the files under `from` found by name among `files`. It never reads the disk.
    pub fn from_files(
        source: Source,
        files: &[Source],
        set: &[Override],
    ) -> Result<Self, Diagnostic> {
        let (file, listed) = parse(source, &Reader::Memory(files), set)?;
        Self::over(&file, listed, set)
    }

    /// Reads the file at `path` once for each workload in the files under its `from`.
    pub fn load_each(path: &Path, set: &[Override]) -> Result<Vec<Workload>, Diagnostic> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let (file, listed) = parse(Source::read(path)?, &Reader::Folder(folder), set)?;
        let Some(listed) = listed else { return Ok(vec![(None, Self::over(&file, None, set))]) };
        let read = |one: Listed| {
            let running = one.without_new().and_then(|old| Self::over(&file, Some(old), set).ok());
            Ok(Self { running_alone: running.map(Box::new), ..Self::over(&file, Some(one), set)? })
        };
        Ok(listed.each().into_iter().map(|(name, one)| (name, read(one))).collect())
    }

    /// `file` over the `listed` files, with `set` over both.
    fn over(file: &Node, listed: Option<Listed>, set: &[Override]) -> Result<Self, Diagnostic> {
        let Beneath { layer: mut root, changes, warnings } = match &listed {
            Some(listed) => from::read(listed, file)?,
            None => Beneath::nothing(&file.origin),
        };
        root.merge(file);
        let as_written = root.clone();
        set.iter()
            .filter(|change| change.path.root() != "from")
            .try_for_each(|change| LAYOUT.apply(&mut root, change))?;
        forget_owners(&mut root, &as_written);
        let has_own = root.get("variants").is_some_and(|own| own.entry(NEXT_ROLLOUT).is_some());
        let mut scenario = Self::from_tree(root, warnings)?;
        scenario.files.extend(listed.iter().flat_map(Listed::paths));
        scenario.listed = listed;
        if !changes.is_empty() && !has_own {
            scenario.add_next_rollout(changes);
        }
        Ok(scenario)
    }

    /// Running pods stop under their old settings, so much of a change first shows when the pods
    /// that have it are replaced in turn.
    fn add_next_rollout(&mut self, mut overrides: Vec<Override>) {
        if self.resolve(BASE, &overrides).is_err() {
            // Faults or `pods` may name a pod that the new revision lacks.
            let counts = ["pulsar.brokers", "kafka.replicas"];
            overrides.retain(|change| !counts.contains(&change.path.to_string().as_str()));
        }
        match self.resolve(BASE, &overrides) {
            Ok(_) => self.variants.push(Variant { name: NEXT_ROLLOUT.into(), overrides }),
            Err(error) => {
                let error = error.with_hint("so the rollout after this one is not forecast");
                self.warnings.push(error.one_line());
            }
        }
    }

    pub(crate) fn from_tree(mut root: Node, warnings: Vec<String>) -> Result<Self, Diagnostic> {
        check_version(&root)?;
        let variants = variants(&root)?;
        let header: Header = root.read("")?;
        let runs = header.runs.unwrap_or(100);
        if !(1..=MAX_RUNS).contains(&runs) {
            let node = root.get("runs").unwrap_or(&root);
            return Err(node
                .error(format!("`runs` cannot be {runs}"))
                .with_hint(format!("use 1 to {MAX_RUNS}")));
        }
        let origins = root.items_at("checks").iter().map(|check| check.origin.clone());
        let checks = header
            .checks
            .into_iter()
            .zip(origins)
            .map(|(text, origin)| Check { text, origin })
            .collect();
        let placeholders = root.get("placeholders").map_or(Ok(Vec::new()), Override::from_map)?;
        root.entries_mut().retain(|entry| !HEADER_KEYS.contains(&entry.key.as_str()));
        let (name, seed) = (header.name, header.seed.unwrap_or(1));
        Self {
            name,
            seed,
            runs,
            checks,
            variants,
            placeholders,
            warnings,
            files: Vec::new(),
            listed: None,
            running_alone: None,
            settings: root,
        }
        .validated()
    }

    fn validated(mut self) -> Result<Self, Diagnostic> {
        for variant in &self.variants {
            let resolved = self.resolve(&variant.name, &[])?;
            self.warnings.extend(resolved.warnings);
        }
        let to = self.settings.at("rollout.to").map_or(Ok(Vec::new()), Override::from_map)?;
        let changes = self.variants.iter().flat_map(|variant| &variant.overrides).chain(&to);
        self.warnings.extend(changes.filter_map(|change| lost_keys(&self.settings, change)));
        let mut seen = BTreeSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(self)
    }

    /// What it calls itself.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The files that it reads under `from`.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The seed of all random draws.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How many runs each variant gets.
    pub fn runs(&self) -> u32 {
        self.runs
    }

    /// Its conditions on the results.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The base, then the variants in the file's order.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// What is allowed but probably not meant, in any variant; each once, with its place.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The simulation of `variant`, with `extra` laid over it.
    pub fn resolve(&self, variant: &str, extra: &[Override]) -> Result<Resolved, Diagnostic> {
        let found = self.variants.iter().find(|found| found.name == variant).ok_or_else(|| {
            let names = self.variants.iter().map(|variant| variant.name.as_str());
            Diagnostic::new(format!("there is no variant `{variant}`"))
                .with_hint(suggest(variant, names))
        })?;
        let resolved = self.settings_with(found.overrides.iter().chain(extra));
        resolved.and_then(|settings| resolve::build(settings, &self.placeholders)).map_err(
            |mut error| {
                if variant != BASE {
                    error = error.with_context(format!("in the variant `{variant}`"));
                }
                let elsewhere = |change: &&Override| {
                    error.origin().is_none_or(|at| !at.is_beside(change.origin()))
                };
                let points: Vec<String> = extra
                    .iter()
                    .filter(elsewhere)
                    .map(|change| change.origin().to_string())
                    .collect();
                if points.is_empty() {
                    error
                } else {
                    error.with_context(format!("with {}", points.join(", ")))
                }
            },
        )
    }

    /// `overrides` as the change to commit, spelt for what runs in `variant`.
    pub fn commit(&self, variant: &str, overrides: &[Override]) -> Result<Commit, Diagnostic> {
        Ok(commit(self.listed.as_ref(), &self.resolve(variant, &[])?, overrides))
    }

    pub(crate) fn settings(&self) -> &Node {
        &self.settings
    }

    pub(crate) fn running_alone(&self) -> Option<&Self> {
        self.running_alone.as_deref()
    }

    pub(crate) fn add_checks(&mut self, checks: &[Check]) {
        let is_new = |check: &&Check| self.checks.iter().all(|own| own.text != check.text);
        self.checks.extend(checks.iter().filter(is_new).cloned().collect::<Vec<_>>());
    }

    /// Makes the base the rollout that `overrides` give, and what it was the one after that.
    pub(crate) fn ship_by(&mut self, overrides: Vec<Override>) {
        self.variants[0].overrides = overrides;
        self.variants.retain(|variant| variant.name != NEXT_ROLLOUT);
        self.variants.insert(1, Variant { name: NEXT_ROLLOUT.into(), overrides: Vec::new() });
    }

    fn settings_with<'a>(
        &self,
        changes: impl Iterator<Item = &'a Override>,
    ) -> Result<Node, Diagnostic> {
        let mut settings = self.settings.clone();
        for change in changes {
            let key = change.path.root();
            if HEADER_KEYS.contains(&key) {
                return Err(change
                    .value
                    .error(format!("`{key}` is the same for all variants and points"))
                    .with_hint("set it at the top level, or with --set"));
            }
            LAYOUT.apply(&mut settings, change)?;
        }
        forget_owners(&mut settings, &self.settings);
        Ok(settings)
    }
}

/// The scenario's own keys, and the files under its `from`.
fn parse(
    source: Source,
    reader: &Reader<'_>,
    set: &[Override],
) -> Result<(Node, Option<Listed>), Diagnostic> {
    let source = Arc::new(source);
    check_size(&source)?;
    let mut file = parse_one(&source)?;
    if !file.is_map() {
        let what = if file.is_unset() { "is empty" } else { "is not a map of keys" };
        return Err(file.error(format!("the scenario {what}")).with_hint(
            "start from `rollcast example NAME`, or from your own files with `rollcast import`",
        ));
    }
    check_version(&file)?;
    check_keys(&file)?;
    LAYOUT.normalize(&mut file)?;
    let mut set_from = set.iter().filter(|change| change.path.root() == "from");
    set_from.try_for_each(|change| {
        // A plain list has no place for a key such as `from.workload`.
        let has_key = matches!(change.path.0.get(1), Some(Step::Key(_)));
        if let Some(from) = file.get("from").filter(|_| has_key).map(from::in_full) {
            file.insert("from", from);
        }
        LAYOUT.apply(&mut file, change)
    })?;
    let from = file.remove("from").filter(|from| !from.is_unset());
    Ok((file, from.map(|from| Listed::read(&from, reader)).transpose()?))
}

/// Nested YAML looks as if it merged, but an override replaces; for a whole block that is rarely meant.
fn lost_keys(settings: &Node, change: &Override) -> Option<String> {
    let path = change.path.to_string();
    let is_block = ["pulsar", "kafka", "kubernetes", "rollout", "pulsar.conf", "kafka.consumer"]
        .contains(&path.as_str());
    let first = change.value.entries().first().filter(|_| is_block)?;
    // Phases name their own tiers.
    let is_replaced = |key: &str| key == "tiers" && change.value.entry("phases").is_some();
    let is_lost = |entry: &&Entry| {
        !entry.node.is_unset()
            && change.value.entry(&entry.key).is_none()
            && !is_replaced(&entry.key)
    };
    let lost = settings.entries_at(&path).iter().find(is_lost)?;
    let message = format!("this replaces all of `{path}`, so `{}` and its like are lost", lost.key);
    let hint = format!("to change one key, write its path, as in `{path}.{}`", first.key);
    Some(change.value.error(message).with_hint(hint).one_line())
}

fn check_size(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let text = source.text();
    check_listed(source, "bundles", text.matches("_0x"))?;
    // Each list of rates ends before the next key's colon.
    let lists = text.split("partition_rates").skip(1).filter_map(|rest| rest.split(':').nth(1));
    let items = lists.flat_map(|list| list.split([',', '\n']));
    let is_rate = |item: &&str| item.trim_end().ends_with(|c: char| c.is_ascii_digit());
    check_listed(source, "partition rates", items.filter(is_rate))
}

/// Comes before all else, since a later format may have keys that this release does not know.
fn check_version(root: &Node) -> Result<(), Diagnostic> {
    match root.get("version") {
        Some(version) if version.number() != Some(FORMAT_VERSION.into()) => Err(version
            .error(format!(
                "this release reads scenarios of version {FORMAT_VERSION}, not {version}"
            ))
            .with_hint(
                "write `version: 1` or upgrade rollcast; Pulsar's version is `pulsar.release`",
            )),
        _ => Ok(()),
    }
}

fn variants(root: &Node) -> Result<Vec<Variant>, Diagnostic> {
    let entries = root.entries_at("variants");
    if let Some(entry) = entries.get(MAX_VARIANTS) {
        let error =
            entry.node.error(format!("there are more variants than the limit of {MAX_VARIANTS}"));
        return Err(error.with_hint("use `rollcast sweep` for a grid"));
    }
    let mut variants = vec![Variant { name: BASE.into(), overrides: Vec::new() }];
    for entry in entries.iter().filter(|entry| !entry.node.is_null()) {
        if entry.key == BASE {
            let error = entry.node.error("the name `base` is taken by the scenario itself");
            return Err(error.with_hint("give this variant another name"));
        }
        variants.push(Variant {
            name: entry.key.to_string(),
            overrides: Override::from_map(&entry.node)?,
        });
    }
    Ok(variants)
}
