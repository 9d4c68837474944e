use std::fmt;
use std::sync::Arc;

use rollcast_report::{self as report, Attachment, Depth, Document, Pictures, printable};
use rollcast_study::{Difference, Forecast as Scores, Summary};

use crate::error::Error;
use crate::file::File;
use crate::report::{Format, Illustrations, Report, Review, for_people};

/// The scores of every variant. It prints as the table of `rollcast compare`; [`Report`] has the
/// other forms.
///
/// Metrics go by their names in results, such as `downtime_seconds`.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub(crate) scores: Scores,
    pub(crate) layout: fn(&Scores, Depth) -> Document,
    illustrations: Option<Arc<Illustrations>>,
}

impl Forecast {
    pub(crate) fn new(scores: Scores) -> Self {
        Self { scores, layout: report::scores, illustrations: None }
    }

    pub(crate) fn illustrated(self, pictures: Pictures, attachments: Vec<Attachment>) -> Self {
        Self { illustrations: Some(Arc::new(Illustrations { pictures, attachments })), ..self }
    }

    /// Reads one that was saved as JSON, by this release or an earlier one.
    pub fn from_json(file: &File) -> Result<Self, Error> {
        let scores = Scores::from_json(file.text());
        Ok(Self::new(scores.map_err(|error| error.with_context(format!("in {}", file.name())))?))
    }

    /// Joins the saved shards of a sweep, as `rollcast merge` does.
    pub fn merge(shards: impl IntoIterator<Item = Result<File, Error>>) -> Result<Self, Error> {
        let read = |file: File| Ok((file.name().to_owned(), Self::from_json(&file)?.scores));
        let shards = shards.into_iter().map(|file| read(file?)).collect::<Result<_, Error>>()?;
        Ok(Self::new(rollcast_study::merge(shards)?))
    }

    /// The variants' names, `base` first.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.scores.variants.iter().map(|variant| variant.name.as_str())
    }

    /// The variants that none beats. It is empty if all are no-go.
    pub fn best(&self) -> Vec<&str> {
        self.scores.verdict.iter().flat_map(|verdict| &verdict.best).map(String::as_str).collect()
    }

    /// A variant's metric over all runs, if it applies.
    pub fn summary(&self, variant: &str, metric: &str) -> Option<Summary> {
        self.scores.variant(variant)?.metrics.get(metric).copied()
    }

    /// A variant's metric in each run.
    pub fn samples(&self, variant: &str, metric: &str) -> Option<&[f64]> {
        self.scores.variant(variant)?.samples.get(metric).map(Vec::as_slice)
    }

    /// A variant's paired difference from the base.
    pub fn difference(&self, variant: &str, metric: &str) -> Option<Difference> {
        self.scores.variant(variant)?.differences.get(metric).copied()
    }

    /// Whether the scenario's checks hold in every variant. A stuck rollout fails, unless a check
    /// names `completed`.
    pub fn passed(&self) -> bool {
        self.scores.passed()
    }

    /// Each check that failed, in words, with the command that replays its worst run.
    pub fn failures(&self) -> impl Iterator<Item = (String, Option<&str>)> {
        self.scores.checks.iter().filter(|check| !check.passed).map(|check| {
            let words = format!("{}: {}: {}", check.variant, check.check, report::failure(check));
            (printable(&words), check.replay.as_deref())
        })
    }

    /// Whether it holds every run's scores, and not only their summaries.
    pub fn has_every_run(&self) -> bool {
        self.scores.variants.iter().all(|variant| !variant.samples.is_empty())
    }

    /// Everything, in the versioned format of `--format json`.
    pub fn to_json(&self) -> String {
        report::json(&self.scores)
    }

    /// Its checks, as JUnit XML.
    pub fn to_junit(&self) -> String {
        report::junit(&self.scores)
    }
}

impl Report for Forecast {
    fn text(&self, format: Format, depth: Depth) -> String {
        match (format, depth) {
            (Format::Json, _) => self.to_json(),
            (Format::Csv, Depth::Whole) => report::csv_of_runs(&self.scores),
            (Format::Csv, Depth::Brief) => report::csv(&self.scores),
            _ => for_people(&(self.layout)(&self.scores, depth), format),
        }
    }

    fn warnings(&self) -> Vec<String> {
        warnings(&self.scores)
    }

    fn review(&self) -> Result<Review, Error> {
        let illustrations = match &self.illustrations {
            Some(made) => made.clone(),
            None => {
                let pictures = Pictures::of(&self.scores, None)?;
                Arc::new(Illustrations { pictures, attachments: Vec::new() })
            }
        };
        Ok(Review { document: (self.layout)(&self.scores, Depth::Whole), illustrations })
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Format::Table, Depth::Brief))
    }
}

pub(crate) fn warnings(scores: &Scores) -> Vec<String> {
    report::warnings(scores).iter().map(|warning| printable(warning)).collect()
}
