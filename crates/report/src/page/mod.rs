//! The review page: one file that fetches nothing, and needs a script only for its replay.

mod attachment;
mod figure;
mod replay;

use askama::Template;
use askama::filters::{Html, escape};
pub use attachment::Attachment;
use textwrap::core::display_width;

use crate::document::{Block, Detail, Document, Slot, Table, Tone, printable};
use crate::figures::Figure;
use crate::pictures::Pictures;
use crate::shown_run::RunKind;
use crate::words::label;

/// The style sheet of a [`Review`].
pub const STYLE: &str = include_str!("../../assets/page.css");
/// The module that plays a review's replay. It exports `startReplay`.
pub const REPLAY_SCRIPT: &str = include_str!("../../assets/replay.js");

/// All that a page shows.
#[derive(Template)]
#[template(path = "review.html")]
pub struct Review<'a> {
    /// The words and tables.
    pub document: &'a Document,
    /// The figures, and the runs to replay.
    pub pictures: &'a Pictures,
    /// The patch and the runbook.
    pub attachments: &'a [Attachment],
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    review: &'a Review<'a>,
}

/// What the replay's controls offer.
struct Player {
    runs: String,
    /// Their names and labels.
    variants: Vec<(String, String)>,
    has_bad_runs: bool,
}

const RUNS_HEADING: &str = "How it unfolds";
const FILES_HEADING: &str = "How to carry it out";

impl Review<'_> {
    /// The whole page.
    pub fn page(&self) -> String {
        let title = match self.document.blocks.first() {
            Some(Block::Title { name, .. }) => name,
            _ => "rollcast",
        };
        Page { title, review: self }.render().expect("memory takes any write")
    }

    fn heading_of<'b>(&self, block: &'b Block) -> Option<&'b str> {
        match block {
            Block::Heading(text) => Some(text),
            Block::Slot(Slot::Runs) if !self.pictures.runs.is_empty() => Some(RUNS_HEADING),
            Block::Slot(Slot::Files { headed: false }) if !self.attachments.is_empty() => {
                Some(FILES_HEADING)
            }
            _ => None,
        }
    }

    /// Each heading, with the place of its block.
    fn contents(&self) -> Vec<(usize, &str)> {
        let blocks = self.document.blocks.iter().enumerate();
        blocks.filter_map(|(place, block)| Some((place, self.heading_of(block)?))).collect()
    }

    fn figures_at(&self, slot: &Slot) -> Vec<&Figure> {
        self.pictures.figures.iter().filter(|figure| figure.slot == *slot).collect()
    }

    fn player(&self) -> Option<Player> {
        let runs = &self.pictures.runs;
        let mut variants: Vec<_> = (runs.iter().map(|run| run.variant()))
            .map(|variant| (printable(&variant.name), printable(label(variant))))
            .collect();
        variants.dedup();
        let scripts: Vec<_> = runs.iter().map(replay::Playback::of).collect();
        (!runs.is_empty()).then(|| Player {
            runs: serde_json::to_string(&scripts).expect("all keys are strings"),
            variants,
            has_bad_runs: runs.iter().any(|run| run.kind == RunKind::Bad),
        })
    }
}

/// Sentences as markup: what stands between backticks is code, and a long path breaks at its dots.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let Ok(escaped) = escape(word, Html);
        let escaped = escaped.to_string();
        if word.len() > 28 { escaped.replace('.', ".<wbr>") } else { escaped }
    };
    let words = |part: &str| part.split(' ').map(word).collect::<Vec<_>>().join(" ");
    if text.matches('`').count() % 2 == 1 {
        return words(text);
    }
    let part = |(index, part)| match index % 2 {
        0 => words(part),
        _ => format!("<code>{}</code>", words(part)),
    };
    text.split('`').enumerate().map(part).collect()
}

impl Table {
    /// The characters in the narrowest row that breaks no figure and no word.
    fn least_width(&self) -> usize {
        const PADDING: usize = 3;
        let width = |(index, column): (usize, &crate::document::Column)| {
            let cells = self.rows.iter().map(|row| row[index].text.as_str());
            let pieces = cells.flat_map(|text| text.split(|c| c == ' ' && !column.figures));
            PADDING + pieces.chain(column.title.split(' ')).map(display_width).max().unwrap_or(0)
        };
        self.columns.iter().enumerate().map(width).sum()
    }

    /// On a narrow screen, the rows of a wide table turn into cards.
    fn class(&self) -> &'static str {
        match self.least_width() {
            ..=44 => "",
            45..=105 => "wide",
            _ => "wide dense",
        }
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Caution => "caution",
            Self::Bad => "bad",
            Self::Quiet => "quiet",
        }
    }
}
