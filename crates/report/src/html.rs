//! One self-contained page: no script, and nothing to fetch.

use askama::Template;

use crate::document::{Block, Document, Tone};
use crate::figures::Figure;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    /// The verdict and its table.
    answer: &'a [Block],
    figures: &'a [Figure],
    details: &'a [Block],
    timelines: &'a [Figure],
    version: &'a str,
}

/// The page for `document`: its answer, then `figures`, then its other sections, then `timelines`.
pub fn html(document: &Document, figures: &[Figure], timelines: &[Figure]) -> String {
    let blocks = &document.blocks;
    let first_section = blocks.iter().position(|block| matches!(block, Block::Heading(_)));
    let (answer, details) = blocks.split_at(first_section.unwrap_or(blocks.len()));
    let title = match blocks.first() {
        Some(Block::Title { name, .. }) => name,
        _ => "rollcast",
    };
    let page =
        Page { title, answer, figures, details, timelines, version: env!("CARGO_PKG_VERSION") };
    page.render().expect("memory takes any write")
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Quiet => "quiet",
        }
    }
}
