//! Results as people and programs read them.
//!
//! A report for people is laid out once, as a [`Document`], which the terminal, Markdown and the
//! HTML page each set in their own markup. A [`Figure`] is likewise drawn as SVG or PNG.

mod csv;
mod document;
mod figures;
mod json;
mod junit;
mod layout;
mod markdown;
mod measures;
mod page;
mod pictures;
mod shell;
mod shown_run;
mod story;
mod terminal;
mod timeline;
mod units;
mod words;

pub use csv::{csv, csv_of_runs};
pub use document::{Depth, Document, printable};
pub use figures::{Figure, is_figure_name};
pub use json::json;
pub use junit::junit;
pub use layout::{checks, failure, scores, warnings};
pub use measures::advised;
pub use page::{Attachment, REPLAY_SCRIPT, Review, STYLE};
pub use pictures::Pictures;
pub use shell::quote;
pub use story::{Story, trace};
