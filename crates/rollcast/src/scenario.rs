use std::path::{Path, PathBuf};

use rollcast_report::Attachment;
use rollcast_scenario::{BASE, Override, Scenario as Validated, Source, suggest};

use crate::error::Error;
use crate::examples::{example, example_names};
use crate::file::File;
use crate::import::Import;

/// A validated scenario: what runs now, how it is rolled out, its variants and its checks.
pub struct Scenario {
    pub(crate) validated: Validated,
    pub(crate) written: Written,
}

/// All that a scenario is read from.
#[derive(Clone)]
pub(crate) struct Written {
    pub(crate) source: Source,
    pub(crate) path: PathBuf,
    pub(crate) overrides: Vec<Override>,
    /// The files that its `from` can name, in place of those beside `path`.
    pub(crate) in_memory: Option<Vec<Source>>,
    /// The `from` that points at the files from which it was imported.
    pub(crate) imported_from: Option<Override>,
}

impl Written {
    pub(crate) fn of(source: Source) -> Self {
        let path = source.name().into();
        Self { source, path, overrides: Vec::new(), in_memory: None, imported_from: None }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn validate(self) -> Result<Scenario, Error> {
        let validated = match &self.in_memory {
            Some(files) => Validated::from_files(self.source.clone(), files, &self.overrides),
            None => Validated::from_source(self.source.clone(), self.folder(), &self.overrides),
        };
        Ok(Scenario { validated: validated?, written: self })
    }
}

impl Scenario {
    /// Reads a YAML or JSON file; `-` is standard input.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &[])
    }

    /// The same, with each `PATH=VALUE` of `set` laid over it before it is validated.
    pub fn load_with(path: impl AsRef<Path>, set: &[String]) -> Result<Self, Error> {
        let (path, overrides) = (path.as_ref(), overrides(set)?);
        Written { path: path.into(), overrides, ..Written::of(Source::read(path)?) }.validate()
    }

    /// Reads YAML or JSON text. Any paths in it start from the current directory.
    pub fn from_yaml(text: &str) -> Result<Self, Error> {
        Written::of(Source::new("<scenario>", text)).validate()
    }

    /// An embedded scenario.
    pub fn example(name: &str) -> Result<Self, Error> {
        let unknown = || {
            Error::input(format!("there is no example `{name}`"))
                .with_hint(suggest(name, example_names()))
        };
        Self::from_yaml(example(name.trim_end_matches(".yaml")).ok_or_else(unknown)?)
    }

    /// Makes one from Helm values, manifests, properties, metrics and logs. [`Import`] has options.
    pub fn import(files: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let files: Vec<File> = files.iter().map(File::read).collect::<Result<_, _>>()?;
        Self::from_yaml(&Import::default().files(&files)?.scenario)
    }

    /// The JSON Schema of a scenario file.
    pub fn schema() -> String {
        format!("{:#}\n", rollcast_scenario::schema())
    }

    /// A copy with the setting at `path` overridden, as by `--set`. The value is YAML.
    ///
    /// ```
    /// let scenario = rollcast::Scenario::from_yaml("kafka: {replicas: 3}")?;
    /// assert!(scenario.set("kafka.replicas", "6").is_ok());
    /// assert!(scenario.set("kafka.replica", "6").is_err());
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn set(&self, path: &str, value: &str) -> Result<Self, Error> {
        let mut written = self.written.clone();
        written.overrides.push(Override::from_yaml("set", path, value)?);
        written.validate()
    }

    /// Its text as it was read, without the overrides.
    pub fn text(&self) -> &str {
        self.written.source.text()
    }

    /// Its overrides, each as `--set` takes it.
    pub fn overrides(&self) -> impl Iterator<Item = String> {
        self.written.overrides.iter().map(ToString::to_string)
    }

    /// The variants' names, `base` first.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.validated.variants().iter().map(|variant| variant.name.as_str())
    }

    /// How many runs of each variant it asks for.
    pub fn runs(&self) -> u32 {
        self.validated.runs()
    }

    /// The files under its `from`.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.validated.files().iter().map(PathBuf::as_path)
    }

    /// What was doubtful in reading it.
    pub fn warnings(&self) -> &[String] {
        self.validated.warnings()
    }

    /// A bash script that carries out the rollout of `variant`, which is `base` for the scenario's own.
    pub fn runbook(&self, variant: &str) -> Result<String, Error> {
        Ok(rollcast_runbook::script(&self.validated, variant)?)
    }

    /// The patch and the runbook that carry out `variant`, as far as it has them.
    pub fn attachments(&self, variant: &str) -> Result<Vec<Attachment>, Error> {
        // A patch changes the imported files as they are, with no edit laid over them.
        let as_imported = |from: &Override| {
            let files = self.written.in_memory.as_deref().unwrap_or_default();
            let bare = Source::new("the imported files", "version: 1");
            Validated::from_files(bare, files, std::slice::from_ref(from))
        };
        let imported = self.written.imported_from.as_ref().map(as_imported).transpose()?;
        attachments(&self.validated, variant, imported.as_ref().unwrap_or(&self.validated))
    }
}

/// The patch is of the files under the `from` of `patched`.
pub(crate) fn attachments(
    scenario: &Validated,
    variant: &str,
    patched: &Validated,
) -> Result<Vec<Attachment>, Error> {
    let own = scenario.variants().iter().filter(|found| found.name == variant);
    let ignored = scenario.resolve(variant, &[])?.notes().ignored.clone();
    // Credentials are among the settings that no model reads.
    let changes = own.flat_map(|found| &found.overrides).filter(|change| {
        let mut is_read = true;
        change.value.for_each_leaf(&change.path.to_string(), &mut |path, _| {
            is_read &= !ignored.iter().any(|ignored| path.ends_with(ignored));
        });
        is_read
    });
    let patch = patched.commit(BASE, &changes.cloned().collect::<Vec<_>>())?.patch;
    // A fault alone, or a scripted experiment, is nothing for an operator to carry out.
    let runbook = rollcast_runbook::script(scenario, variant).unwrap_or_default();
    let patch = Attachment::of(&format!("The patch of {variant}"), "rollout.patch", patch);
    let runbook = Attachment::of(&format!("The runbook of {variant}"), "runbook.sh", runbook);
    Ok(patch.into_iter().chain(runbook).collect())
}

pub(crate) fn overrides(set: &[String]) -> Result<Vec<Override>, Error> {
    Ok(set.iter().map(|text| Override::parse(text)).collect::<Result<_, _>>()?)
}
