//! What every report has around its own answer: the title above, and the evidence below.

use rollcast_study::Forecast;

use super::caveats::assumptions;
use super::{advice, causes, findings, groups, sensitivity, tables};
use crate::document::{Block, Depth, Document, Slot};
use crate::measures::{by_variant, is_sweep};
use crate::words::{label, several};

pub(super) fn titled(forecast: &Forecast) -> Document {
    let each = match forecast.variants.as_slice() {
        _ if is_sweep(forecast) => " at each point".to_owned(),
        [only] if label(only) == "base" => String::new(),
        [only] => format!(" of {}", label(only)),
        _ if by_variant(forecast).count() > 1 => " of each variant".to_owned(),
        _ => String::new(),
    };
    let runs = several(forecast.runs as usize, "simulated run");
    let mut document = Document::default();
    let name = forecast.name.as_deref().unwrap_or("Rollout forecast");
    document.title(name, &format!("{runs}{each}, seed {}", forecast.seed));
    document
}

/// All that follows the decision, in the order in which a reviewer asks for it.
pub(super) fn evidence(document: &mut Document, forecast: &Forecast) {
    let depth = Depth::Whole;
    tables::changes(document, forecast);
    groups::lay_out(document, forecast, depth);
    causes::lay_out(document, forecast, depth);
    if !is_sweep(forecast) {
        findings::of_all(document, forecast, depth);
    }
    document.push(Block::Slot(Slot::Runs));
    let headed = advice::lay_out(document, forecast, depth);
    document.push(Block::Slot(Slot::Files { headed }));
    assumptions(document, forecast);
    sensitivity::lay_out(document, forecast, depth);
}
