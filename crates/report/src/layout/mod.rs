//! What each command says, and in which order: the answer, its evidence, then the caveats.
//!
//! The judge in `study` has drawn every conclusion. This only puts them into words.

mod advice;
mod answer;
mod causes;
mod caveats;
mod checks;
mod edits;
mod findings;
mod frame;
mod groups;
mod observed;
mod sensitivity;
mod sweep;
mod tables;

use rollcast_study::Forecast;

use crate::document::{Block, Depth, Document, Tone};
use crate::measures::is_sweep;
use frame::{evidence, titled};

pub(crate) use answer::{scope, troubles};
pub use caveats::warnings;
pub(crate) use caveats::{assumptions, closing};
pub use checks::{checks, failure};
pub(crate) use findings::of_variant as findings;
pub(crate) use sweep::{axis_titles, check_title};

/// A brief comparison fits a screen of this many lines.
const SCREEN: usize = 40;

/// The report of a run, a comparison, a sweep, a tuning, a plan or a real rollout.
pub fn scores(forecast: &Forecast, depth: Depth) -> Document {
    if let Some(observation) = &forecast.observation {
        return observed::lay_out(forecast, observation, depth);
    }
    let mut document = titled(forecast);
    document.push(Block::Answer(answer::of(forecast, depth)));
    document.warnings(&warnings(forecast));
    match depth {
        Depth::Brief => brief(&mut document, forecast),
        Depth::Whole => {
            tables::scores(&mut document, forecast, depth);
            checks::section(&mut document, forecast, depth);
            evidence(&mut document, forecast);
        }
    }
    document
}

fn brief(document: &mut Document, forecast: &Forecast) {
    let depth = Depth::Brief;
    let closing = caveats::closing(forecast);
    tables::scores(document, forecast, depth);
    match forecast.variants.as_slice() {
        _ if forecast.tuning.is_some() || forecast.plan.is_some() => {
            checks::section(document, forecast, depth);
            advice::lay_out(document, forecast, depth);
            findings::of_all(document, forecast, depth);
        }
        _ if is_sweep(forecast) => {}
        [variant] => {
            checks::section(document, forecast, depth);
            groups::lay_out(document, forecast, depth);
            causes::lay_out(document, forecast, depth);
            findings::of_variant(document, forecast, variant, depth);
        }
        _ => {
            for section in [checks::section, causes::lay_out, findings::of_all] {
                let before = document.blocks.len();
                section(document, forecast, depth);
                document.text(Tone::Quiet.of(&closing));
                let fits = document.terminal(false).lines().count() <= SCREEN;
                document.blocks.truncate(if fits { document.blocks.len() - 1 } else { before });
            }
        }
    }
    sensitivity::lay_out(document, forecast, depth);
    document.text(Tone::Quiet.of(closing));
}
