//! What `check` guards: each workload of each file, beside what it was before a change.

mod edits;
mod lines;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub use edits::Edit;
pub use lines::Unmodelled;
use rollcast_document::{Diagnostic, Override, Source, parse_one};

use crate::scenario::{BASE, Check, NEXT_ROLLOUT, Scenario, Variant};

/// One workload.
#[derive(Clone, Debug)]
pub struct Service {
    /// Its workload's name in a file of several; else its scenario's, or its file's.
    pub name: String,
    /// The file of its scenario.
    pub file: PathBuf,
    /// Which workload of that file it is, if there are several.
    pub workload: Option<String>,
    /// What is to be checked. If it has edits, its base is the rollout that ships them.
    pub scenario: Scenario,
    /// The same with the old files.
    pub before: Option<Scenario>,
    /// The settings that differ between the two.
    pub edits: Vec<Edit>,
}

/// A file or workload that could not be read.
#[derive(Clone, Debug)]
pub struct Refused {
    /// What its service would be called.
    pub name: String,
    /// Why.
    pub error: Diagnostic,
}

/// The workloads of some files.
#[derive(Clone, Debug, Default)]
pub struct Services {
    /// Those that can be simulated.
    pub valid: Vec<Service>,
    /// The others.
    pub refused: Vec<Refused>,
    /// Edited lines that change no setting of any model.
    pub unmodelled: Vec<Unmodelled>,
    /// Such as a service that has no old files.
    pub warnings: Vec<String>,
}

impl Services {
    /// Reads each workload of `files`. The folder `before` holds the old files, at the same paths.
    /// It fails only if there is none to check.
    pub fn load(
        files: &[PathBuf],
        set: &[Override],
        before: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        before.iter().try_for_each(|folder| check_old_folder(folder, files))?;
        let mut services = Self::default();
        files.iter().for_each(|file| services.add_file(file, set, before));
        services.tell_namesakes_apart();
        match (services.valid.first(), services.refused.first()) {
            (Some(_), _) => Ok(services),
            (None, Some(refused)) => Err(refused.error.clone()),
            (None, None) => Err(Diagnostic::new("there is no file to check")),
        }
    }

    /// Holds every service to the `checks` of the file at `path` too.
    pub fn add_policy(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let policy = parse_one(&Arc::new(Source::read(path)?))?;
        let hint = "write only, for example, `checks: [max_outage_seconds.p95 < 10]`";
        if let Some(other) = policy.entries().iter().find(|entry| entry.key != "checks") {
            let message = format!("a policy cannot set `{}`", other.key);
            return Err(other.node.error(message).with_hint(hint));
        }
        let check = |item: &rollcast_document::Node| {
            let text = item
                .text()
                .ok_or_else(|| item.error("a check is one line of text").with_hint(hint))?;
            Ok(Check { text: text.into(), origin: item.origin.clone() })
        };
        let checks: Vec<Check> =
            policy.items_at("checks").iter().map(check).collect::<Result<_, Diagnostic>>()?;
        if checks.is_empty() {
            return Err(policy.error("the policy has no list of checks").with_hint(hint));
        }
        self.valid.iter_mut().for_each(|service| service.scenario.add_checks(&checks));
        Ok(())
    }

    fn add_file(&mut self, file: &Path, set: &[Override], before: Option<&Path>) {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let workloads = match Scenario::load_each(file, set) {
            Ok(workloads) => workloads,
            Err(error) => return self.refused.push(Refused { name: stem, error }),
        };
        let old_file = before.map(|folder| folder.join(file));
        let old = old_file.iter().flat_map(|file| Scenario::load_each(file, set)).flatten();
        let old: Vec<_> = old.filter_map(|(name, scenario)| Some((name, scenario.ok()?))).collect();
        let (is_alone, first) = (workloads.len() == 1, self.valid.len());
        for (workload, scenario) in workloads {
            let namesake =
                old.iter().find(|(name, _)| *name == workload || is_alone && old.len() == 1);
            let workload = workload.filter(|_| !is_alone);
            let own_name = scenario.as_ref().ok().and_then(Scenario::name);
            let name = workload.as_deref().or(own_name).unwrap_or(&stem).to_owned();
            let scenario = match scenario {
                Ok(scenario) => scenario,
                Err(error) => {
                    self.refused.push(Refused { name, error });
                    continue;
                }
            };
            let mut service = Service {
                name,
                file: file.into(),
                workload,
                scenario,
                before: None,
                edits: Vec::new(),
            };
            match (service.scenario.running_alone().cloned(), namesake) {
                (Some(running), _) => service.compare_with_running(running),
                (None, Some((_, old))) => service.compare_with_old(old.clone()),
                (None, None) => self.warnings.extend(old_file.iter().map(|old| {
                    let (name, old) = (&service.name, old.display());
                    format!(
                        "`{name}` is new, or {old} is refused, so it is held to its checks alone"
                    )
                })),
            }
            self.valid.push(service);
        }
        let services = &self.valid[first..];
        let edits: Vec<&Edit> = services.iter().flat_map(|service| &service.edits).collect();
        let Some(service) = services.iter().find(|service| service.before.is_some()) else {
            return;
        };
        for (old, new) in service.file_pairs(before) {
            let found = lines::unmodelled(&old, &new, &edits);
            self.unmodelled.extend(
                found
                    .into_iter()
                    .filter(|line| !self.unmodelled.contains(line))
                    .collect::<Vec<_>>(),
            );
        }
        // Another scenario may read the same render, for another workload.
        let all: Vec<&Edit> = self.valid.iter().flat_map(|service| &service.edits).collect();
        self.unmodelled.retain(|line| !all.iter().any(|edit| edit.place() == line.place));
    }

    fn tell_namesakes_apart(&mut self) {
        let mut counts = BTreeMap::<String, usize>::new();
        self.valid.iter().for_each(|service| *counts.entry(service.name.clone()).or_default() += 1);
        let mut seen = std::collections::BTreeSet::new();
        self.valid.retain_mut(|service| {
            if counts[&service.name] > 1 {
                let workload = service.workload.iter().map(|name| format!(":{name}"));
                service.name = service.file.display().to_string() + &workload.collect::<String>();
            }
            seen.insert(service.name.clone())
        });
    }
}

/// A path that missed the old files would pass any change.
fn check_old_folder(folder: &Path, files: &[PathBuf]) -> Result<(), Diagnostic> {
    if !folder.is_dir() {
        let error =
            Diagnostic::new(format!("there is no folder {} for the old files", folder.display()));
        return Err(error.with_hint("unpack them with `git archive main | tar -x -C FOLDER`"));
    }
    let is_inside = |file: &&PathBuf| {
        *file != Path::new("-")
            && file
                .components()
                .all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
    };
    files.iter().find(|file| !is_inside(file)).map_or(Ok(()), |file| {
        let error = Diagnostic::new(format!("{} has no place among the old files", file.display()));
        Err(error.with_hint(
            "give a relative path with no `..`, from the folder that the old one is a copy of",
        ))
    })
}

impl Service {
    /// `from` has `new` files, so the scenario already holds both rollouts.
    fn compare_with_running(&mut self, running: Scenario) {
        let next = self.scenario.variants().iter().find(|variant| variant.name == NEXT_ROLLOUT);
        self.edits = match next {
            Some(next) => edits::of_overrides(&running, &next.overrides),
            None => edits::between(&running, &self.scenario),
        };
        edits::drop_ignored(&mut self.edits, [&running, &self.scenario]);
        self.before = Some(running);
    }

    fn compare_with_old(&mut self, old: Scenario) {
        self.edits = edits::between(&old, &self.scenario);
        edits::drop_ignored(&mut self.edits, [&old, &self.scenario]);
        let shipping = edits::ship(&mut self.edits, &self.scenario);
        if !shipping.is_empty() {
            self.scenario.ship_by(shipping);
        }
        self.before = Some(old);
    }

    /// The old and the new text of each file under `from`.
    fn file_pairs(&self, before: Option<&Path>) -> Vec<(Source, Source)> {
        let (all, running) =
            (self.scenario.files(), self.scenario.running_alone().map(Scenario::files));
        let old_of = |new: &PathBuf| match running {
            Some(running) => {
                let namesake = running.iter().find(|old| old.file_name() == new.file_name());
                namesake.or(running.iter().find(|old| old.extension() == new.extension())).cloned()
            }
            None => Some(before?.join(new)),
        };
        let pair = |new: &PathBuf| {
            let old = old_of(new).and_then(|old| Source::read(&old).ok());
            Some((old.unwrap_or_else(|| Source::new("", "")), Source::read(new).ok()?))
        };
        all[running.map_or(0, <[_]>::len)..].iter().filter_map(pair).collect()
    }

    /// What gives `variant` when laid over the scenario's file: a variant there, and `--set`s.
    pub fn in_file<'a>(&'a self, variant: &'a str) -> (Option<&'a str>, Vec<String>) {
        let workload = self.workload.iter().map(|name| format!("from.workload={name}"));
        let [Variant { overrides: shipping, .. }, ..] = self.scenario.variants() else {
            unreachable!("there is a base")
        };
        let (variant, sets) = match variant {
            BASE => (None, &shipping[..]),
            NEXT_ROLLOUT if !shipping.is_empty() => (None, &[][..]),
            other => (Some(other), &[][..]),
        };
        (
            variant,
            workload.chain(sets.iter().map(|set| format!("{}={}", set.path, set.value))).collect(),
        )
    }
}
