//! What each command says, and in which order: the answer, its evidence, then the caveats.

mod comparison;
mod gate;
mod sections;
mod single;
mod sweep;
mod tuning;

use rollcast_study::{Forecast, Variant};

use crate::document::{Document, Table, Tone, Toned};
use crate::units::{amount, several, title};

pub use gate::checks;
pub(crate) use sections::{assumptions, findings, unfinished};
pub(crate) use sweep::axis_titles;

/// The report of a run, a comparison, a sweep or a tuning.
pub fn scores(forecast: &Forecast) -> Document {
    let mut document = titled(forecast);
    match (&forecast.tuning, forecast.variants.as_slice()) {
        (Some(tuning), _) => tuning::lay_out(&mut document, forecast, tuning),
        _ if !forecast.axes.is_empty() => sweep::lay_out(&mut document, forecast),
        (None, [variant]) => single::lay_out(&mut document, forecast, variant),
        (None, _) => comparison::lay_out(&mut document, forecast),
    }
    sections::sensitivity(&mut document, forecast);
    assumptions(&mut document, forecast);
    document
}

fn titled(forecast: &Forecast) -> Document {
    let each = match (forecast.variants.len(), forecast.axes.is_empty()) {
        (_, false) if forecast.tuning.is_none() => " at each point",
        (2.., _) => " of each variant",
        _ => "",
    };
    let runs = several(forecast.runs as usize, "simulated run");
    let mut document = Document::default();
    let name = forecast.name.as_deref().unwrap_or("Rollout forecast");
    document.title(name, &format!("{runs}{each}, seed {}", forecast.seed));
    document
}

const DOWNTIME_NOTE: &str =
    "Downtime is weighted by traffic: 1 s equals all traffic stopped for one second.";

fn mean(variant: &Variant, metric: &str) -> String {
    variant.mean(metric).map(|mean| amount(metric, mean)).unwrap_or_default()
}

fn p95(variant: &Variant, metric: &str) -> String {
    variant.metrics.get(metric).map(|summary| amount(metric, summary.p95)).unwrap_or_default()
}

/// The columns that follow the downtime wherever variants or points are listed.
fn with_headline_columns(mut table: Table, variants: &[Variant]) -> Table {
    for metric in ["max_outage_seconds", "max_delay_seconds"] {
        let heading = title(metric).replace("longest ", "p95 max ");
        table = table.figures(&heading, variants.iter().map(|variant| p95(variant, metric)));
    }
    let stuck = |variant: &Variant| variant.mean("completed").is_some_and(|share| share < 1.0);
    let rollout = |variant: &Variant| -> Toned {
        match variant.mean("completed") {
            Some(share) if stuck(variant) => {
                Tone::Bad.of(format!("{} stuck", amount("completed", 1.0 - share)))
            }
            _ => mean(variant, "rollout_seconds").into(),
        }
    };
    table
        .figures("mean moves", variants.iter().map(|variant| mean(variant, "moves")))
        .figures("rollout time", variants.iter().map(rollout))
}
