use rollcast_document::{Diagnostic, Origin, Source};

use crate::content::{Content, KINDS, Part, recognise, unrecognised};
use crate::kubernetes::Objects;
use crate::{Catalogue, Import, Options, System, kafka, pulsar, revision};

/// Files whose kinds are known, in the order given.
#[derive(Clone, Debug)]
pub struct Files(Vec<Part>);

impl Files {
    /// Tells each source's kind by its content.
    pub fn recognise(sources: impl IntoIterator<Item = Source>) -> Result<Self, Diagnostic> {
        let files: Vec<Vec<Part>> = sources.into_iter().map(recognise).collect::<Result<_, _>>()?;
        Ok(Self(files.into_iter().flatten().collect()))
    }

    /// These files with `newer` in place of their counterparts, and any doubt about which those are.
    pub fn replaced_by(&self, newer: &Self) -> (Self, Option<String>) {
        let (parts, doubt) = revision::replace(&self.0, &newer.0);
        (Self(parts), doubt)
    }

    /// Whether `origin` lies in a report on the running system, rather than in its configuration.
    pub fn is_observed(&self, origin: &Origin) -> bool {
        let is_report = |part: &&Part| {
            matches!(
                part.content,
                Content::LoadReport(_)
                    | Content::Metrics
                    | Content::BrokerLog
                    | Content::Describe
                    | Content::Sheet(_)
            )
        };
        let name = origin.source().name();
        self.0.iter().filter(is_report).any(|part| part.origin.source().name() == name)
    }

    /// What they say.
    pub fn import(&self, options: &Options, catalogue: &Catalogue) -> Result<Import, Diagnostic> {
        let manifests = self.0.iter().filter_map(|part| match &part.content {
            Content::Manifest(node) => Some(node),
            _ => None,
        });
        let objects = Objects::collect(manifests);
        let mut import = Import::new(self.system(&objects, options)?);
        match import.system {
            System::Pulsar => pulsar::read(&self.0, &objects, options, catalogue, &mut import)?,
            System::Kafka => kafka::read(&self.0, &objects, options, catalogue, &mut import)?,
        }
        import.withhold_run_ons();
        self.warn_of_idle_files(&mut import);
        Ok(import)
    }

    fn warn_of_idle_files(&self, import: &mut Import) {
        for Part { content, origin } in &self.0 {
            let warning = match content {
                Content::Nothing => "this file holds nothing",
                Content::OtherLog => "no line of this log times a start, an unload or a drain",
                Content::OtherTree(_) | Content::OtherProperties(_) if !cites(import, origin) => {
                    "nothing in this file bears on the forecast"
                }
                _ => continue,
            };
            import.warn(origin, warning);
        }
    }

    fn system(&self, objects: &Objects, options: &Options) -> Result<System, Diagnostic> {
        let first_of = |system| self.0.iter().find(|part| part.content.system() == Some(system));
        match (first_of(System::Pulsar), first_of(System::Kafka)) {
            (Some(pulsar), Some(kafka)) => Err(Diagnostic::new(format!(
                "{} is about Pulsar's brokers, but {} is about Kafka consumers",
                pulsar.origin, kafka.origin
            ))
            .with_hint("a scenario has one system; import the two apart")),
            (Some(_), None) => Ok(System::Pulsar),
            (None, Some(_)) => Ok(System::Kafka),
            _ if pulsar::has_brokers(objects, options) => Ok(System::Pulsar),
            _ if kafka::has_consumers(objects) => Ok(System::Kafka),
            _ if options.chart.is_some() => Ok(System::Pulsar),
            _ => Err(match self.0.first() {
                Some(part) => unrecognised(&part.origin),
                None => Diagnostic::new("there is no file to import").with_hint(KINDS),
            }),
        }
    }
}

/// Whether a value comes from `file`, directly or through a placeholder.
fn cites(import: &Import, file: &Origin) -> bool {
    let name = file.source().name();
    import
        .settings
        .iter()
        .any(|s| s.value.origin.source().name() == name || s.remark.contains(name))
}
