//! The forms in which a result goes out.

use std::sync::Arc;

use rollcast_report::{Attachment, Depth, Document, Figure, Pictures};

use crate::error::Error;

/// A form of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Sentences and tables for a terminal.
    Table,
    /// The same, in colour.
    ColourTable,
    /// The same, for a pull request.
    Markdown,
    /// Everything, in a versioned format.
    Json,
    /// A row for each variant, or at [`Depth::Whole`] for each run.
    Csv,
}

/// A result that can be shown.
///
/// ```
/// use rollcast::{Depth, Format, Options, Report, Scenario};
///
/// let scenario = Scenario::from_yaml("kafka: {replicas: 3}")?;
/// let options = Options { runs: Some(10), illustrated: true, ..Options::default() };
/// let forecast = scenario.compare().with(options).run()?;
///
/// assert!(forecast.text(Format::Csv, Depth::Brief).contains("downtime_seconds"));
/// assert!(forecast.review()?.page().contains("<svg"));
/// # Ok::<(), rollcast::Error>(())
/// ```
pub trait Report {
    /// What the command would print.
    fn text(&self, format: Format, depth: Depth) -> String;
    /// What the command would warn of.
    fn warnings(&self) -> Vec<String>;
    /// Its page and figures.
    fn review(&self) -> Result<Review, Error>;
}

/// What `--html` and `--plots` write.
#[derive(Debug)]
pub struct Review {
    pub(crate) document: Document,
    pub(crate) illustrations: Arc<Illustrations>,
}

#[derive(Debug)]
pub(crate) struct Illustrations {
    pub(crate) pictures: Pictures,
    pub(crate) attachments: Vec<Attachment>,
}

impl Review {
    /// One HTML file that fetches nothing.
    pub fn page(&self) -> String {
        let Illustrations { pictures, attachments } = &*self.illustrations;
        rollcast_report::Review { document: &self.document, pictures, attachments }.page()
    }

    /// Each can be drawn as SVG or PNG.
    pub fn figures(&self) -> &[Figure] {
        self.illustrations.pictures.figures()
    }

    /// The files that the page offers to save.
    pub fn attachments(&self) -> &[Attachment] {
        &self.illustrations.attachments
    }

    /// Whether any review could have a figure of this name.
    pub fn is_figure_name(name: &str) -> bool {
        rollcast_report::is_figure_name(name)
    }
}

pub(crate) fn for_people(document: &Document, format: Format) -> String {
    match format {
        Format::Markdown => document.markdown(),
        _ => document.terminal(format == Format::ColourTable),
    }
}
