use std::path::Path;
use std::sync::Arc;

use rollcast_document::parse_one;
use rollcast_scenario::{Override, Source};
use serde_json::{Value, json};

use super::editing;
use super::recognising::is_scenario;
use crate::error::Error;
use crate::file::{File, sources};
use crate::import::Import;
use crate::scenario::{Scenario, Written};

/// A scenario that is being written, and may be wrong for now. Only [`load`](Self::load) reads the
/// disk. An edit gives the new text, with its comments kept.
///
/// ```
/// use rollcast::{File, editor::Draft};
///
/// let scenario = File::new("s.yaml", "kafka:\n  replicas: 3 # today\n");
/// let draft = Draft { scenario, files: Vec::new(), imported: None };
/// assert_eq!(draft.set("base", "kafka.replicas", "5")?, "kafka:\n  replicas: 5 # today\n");
/// # Ok::<(), rollcast::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Draft {
    /// Its name and text.
    pub scenario: File,
    /// All that its `from` can name.
    pub files: Vec<File>,
    /// How it was imported from `files`, if it was.
    pub imported: Option<Import>,
}

impl Draft {
    /// Reads the scenario at `path` and the files under its `from`, and validates nothing.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let source = Arc::new(Source::read(path)?);
        let root = parse_one(&source).ok();
        let lists = root
            .iter()
            .flat_map(|root| ["from", "from.running", "from.new"].map(|keys| root.at(keys)));
        let listed = lists.flatten().flat_map(|list| list.items().iter().chain([list]));
        let mut files: Vec<File> = Vec::new();
        for (name, node) in listed.filter_map(|node| Some((node.text()?, node))) {
            if files.iter().all(|known| known.name() != name) {
                let file = Source::read(&path.with_file_name(name));
                files.push(File(file.map_err(|error| error.at(&node.origin))?.renamed(name)));
            }
        }
        Ok(Self { scenario: File((*source).clone()), files, imported: None })
    }

    /// The scenario among `files`, or else one imported from them, with the import's remarks.
    pub fn open(files: Vec<File>, import: &Import) -> Result<(Self, Vec<String>), Error> {
        if let Some(scenario) = files.iter().find(|file| is_scenario(&file.0)).cloned() {
            return Ok((Self { scenario, files, imported: None }, Vec::new()));
        }
        let imported = import.files(&files)?;
        let scenario = File::new("scenario.yaml", imported.scenario);
        Ok((Self { scenario, files, imported: Some(import.clone()) }, imported.remarks))
    }

    /// The scenario as it stands.
    pub fn validate(&self) -> Result<Scenario, Error> {
        self.written()?.validate()
    }

    /// The same, laid over the files that it was imported from, so that a plan can patch them.
    pub fn validate_over_its_files(&self) -> Result<Scenario, Error> {
        let written = self.written()?;
        Written { overrides: Vec::from_iter(written.imported_from.clone()), ..written }.validate()
    }

    /// Its text with `path` at `value` in `variant`. An empty value takes the setting out.
    pub fn set(&self, variant: &str, path: &str, value: &str) -> Result<String, Error> {
        Ok(editing::set(self.scenario.0.clone(), variant, path, value)?)
    }

    /// Its text with a variant `name`, which is the variant `like` with `changes`.
    pub fn add_variant<'a>(
        &self,
        name: &str,
        like: &str,
        changes: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> Result<String, Error> {
        Ok(editing::add_variant(self.scenario.0.clone(), name, like, changes)?)
    }

    /// Its text without the variant `name`.
    pub fn remove_variant(&self, name: &str) -> Result<String, Error> {
        Ok(editing::remove_variant(self.scenario.0.clone(), name)?)
    }

    fn written(&self) -> Result<Written, Error> {
        let pointer = |import: &Import| {
            let mut from = json!(import);
            from["running"] = self.files.iter().map(File::name).collect();
            from.as_object_mut().expect("it is a struct").retain(|_, value| !value.is_null());
            Override::from_yaml("--set", "from", &from.to_string())
        };
        let imported = self.imported.as_ref().filter(|_| !self.files.is_empty());
        Ok(Written {
            in_memory: Some(sources(&self.files)),
            imported_from: imported.map(pointer).transpose()?,
            ..Written::of(self.scenario.0.clone())
        })
    }
}
