//! Results as people and programs read them.
//!
//! A report for people is laid out once, as a [`Document`], which the terminal, Markdown and the
//! HTML page each set in their own markup. A [`Figure`] is likewise drawn as SVG or PNG.

mod data;
mod document;
mod figures;
mod html;
mod layout;
mod markdown;
mod story;
mod terminal;
mod units;

pub use data::{csv, json, junit};
pub use document::Document;
pub use figures::{Figure, figures, timeline_figure};
pub use html::html;
pub use layout::{checks, scores};
pub use story::{Story, quote, runbook, trace};
pub use units::amount;
