//! What each command says, and in which order: the answer, its evidence, then the caveats.

mod causes;
mod caveats;
mod checks;
mod comparison;
mod findings;
mod sensitivity;
mod single;
mod sweep;
mod tuning;

use rollcast_study::{Forecast, Variant};

use crate::document::{Document, Table, Tone, Toned};
use crate::units::{amount, percent};
use crate::words::several;

pub use caveats::warnings;
pub(crate) use caveats::{assumptions, troubles};
pub use checks::{checks, failure};
pub(crate) use findings::findings;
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
    sensitivity::lay_out(&mut document, forecast);
    assumptions(&mut document, forecast);
    document
}

fn titled(forecast: &Forecast) -> Document {
    let each = match forecast.variants.as_slice() {
        _ if !forecast.axes.is_empty() && forecast.tuning.is_none() => " at each point".to_owned(),
        [only] if only.name == "base" => String::new(),
        [only] => format!(" of {}", only.name),
        _ => " of each variant".to_owned(),
    };
    let runs = several(forecast.runs as usize, "simulated run");
    let mut document = Document::default();
    let name = forecast.name.as_deref().unwrap_or("Rollout forecast");
    document.title(name, &format!("{runs}{each}, seed {}", forecast.seed));
    document
}

/// How to read a table of scores. `spread` explains its intervals, which one run does not have.
fn key(forecast: &Forecast, spread: &str) -> Toned {
    let spread = match forecast.runs {
        1 => "One run says nothing about noise or about bad luck.".to_owned(),
        _ => format!("One run in 20 is worse than p95. {spread}"),
    };
    Tone::Quiet.of(format!(
        "Downtime is weighted by traffic: 1 s equals all traffic stopped for one second. {spread}"
    ))
}

const NOISE_KEY: &str = "Noise is the 95% interval of the mean.";

fn mean(variant: &Variant, metric: &str) -> String {
    variant.mean(metric).map(|mean| amount(metric, mean)).unwrap_or_default()
}

fn p95(variant: &Variant, metric: &str) -> String {
    variant.metrics.get(metric).map(|summary| amount(metric, summary.p95)).unwrap_or_default()
}

/// The title of a column that holds the p95 of each run's longest `wait`.
fn longest(wait: &str, runs: u32) -> String {
    format!("{}max {wait}", if runs > 1 { "p95 " } else { "" })
}

/// The columns that follow the downtime wherever variants or points are listed.
fn with_headline_columns(table: Table, forecast: &Forecast) -> Table {
    let variants = || forecast.variants.iter();
    let rollout = |variant: &Variant| match variant.stuck_share() {
        0.0 if !variant.has_rollout() => Toned::default(),
        0.0 => mean(variant, "rollout_seconds").into(),
        share => Tone::Bad.of(format!("{} stuck", percent(share))),
    };
    table
        .figures(
            &longest("outage", forecast.runs),
            variants().map(|v| p95(v, "max_outage_seconds")),
        )
        .figures(&longest("delay", forecast.runs), variants().map(|v| p95(v, "max_delay_seconds")))
        .figures("mean moves", variants().map(|variant| mean(variant, "moves")))
        .figures("rollout time", variants().map(rollout))
}
