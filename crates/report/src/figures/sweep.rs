//! Scores along one axis, as lines with bands.

use rollcast_study::{AxisValues, Forecast, HEADLINE, Summary, Variant, magnitude, spell};
use serde_json::Value;

use super::PLOTTED;
use super::chart::{Figure, Mark, Panel, Scale, greatest, series_colour};
use super::variants::legend;
use crate::layout::axis_titles;
use crate::units::Unit;
use crate::words::{capitalised, shorten, title};

/// What a cluster is sized by. Each system has two of them.
const STRAINS: [&str; 3] = ["moves", "peak_broker_load", "peak_lag"];

pub(super) fn by_variant(forecast: &Forecast) -> impl Iterator<Item = &[Variant]> {
    forecast.variants.chunk_by(|a, b| a.name == b.name)
}

pub(super) fn labels(axis: &AxisValues) -> Vec<String> {
    axis.values.iter().map(spell).collect()
}

/// A stuck point's scores depend on the horizon, and would flatten all the others.
pub(super) fn finished<'a>(entry: &'a Variant, metric: &str) -> Option<&'a Summary> {
    entry.metrics.get(metric).filter(|_| entry.stuck_share() == 0.0)
}

/// The scale for an axis, and where each of its values lies on it.
fn placed(axis: &AxisValues, title: &str) -> (Scale, Vec<f64>) {
    let labels = labels(axis);
    // A number that stayed text, such as the release 2.10, is a name.
    let is_name = |value: &Value| value.as_str().is_some_and(|text| text.parse::<f64>().is_ok());
    let places = labels.iter().map(|label| magnitude(label)).collect::<Option<Vec<f64>>>();
    let Some(places) = places.filter(|_| !axis.values.iter().any(is_name)) else {
        let widest = labels.iter().map(|label| shorten(label).chars().count()).max().unwrap_or(1);
        let scale = Scale::names(title, &labels, (56 / (widest + 1)).max(1));
        return (scale, (0..labels.len()).map(|i| i as f64).collect());
    };
    let (low, high) = (places.iter().copied().fold(f64::MAX, f64::min), greatest(places.clone()));
    let slack = if high > low { 0.04 * (high - low) } else { 0.5 };

    // The ticks are values of the axis, spelled as they would be set, and far enough apart.
    let mut values: Vec<(f64, String)> = places.iter().copied().zip(labels).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let widest = values.iter().map(|(_, label)| label.len()).max().unwrap_or(1);
    let gap = (high - low) * (widest + 2) as f64 / 50.0;
    values.dedup_by(|next, kept| next.0 - kept.0 < gap);
    let range = low - slack..high + slack;
    (Scale { label: title.to_owned(), range, ticks: values, ruled: true }, places)
}

pub(super) fn lines(forecast: &Forecast) -> Figure {
    let axis_title = &axis_titles(forecast)[0];
    let (x, places) = placed(&forecast.axes[0], axis_title);
    let panel = |metric: &str| {
        let curves = by_variant(forecast).enumerate();
        let marks = curves.flat_map(|(index, entries)| curve(index, &places, entries, metric));
        let summaries = forecast.variants.iter().filter_map(|entry| finished(entry, metric));
        let high = 1.05 * greatest(summaries.map(|summary| summary.p95.max(summary.mean)));
        let y = Scale::amounts(&title(metric), Unit::of(metric), high);
        Panel {
            title: capitalised(metric),
            legend: Vec::new(),
            height: 170,
            marks: marks.chain(stuck_marks(forecast, &places, y.range.end)).collect(),
            x: x.clone(),
            y,
        }
    };
    let entries = || forecast.variants.iter();
    let applies = |metric: &&str| entries().any(|entry| entry.metrics.contains_key(*metric));
    let mut caption = "Lines are means, and bands run from p5 to p95. Lower is better.".to_owned();
    if entries().any(|entry| entry.stuck_share() > 0.0) {
        caption += " A × at the top marks a point at which the rollout gets stuck.";
    }
    Figure {
        name: "sweep".into(),
        title: format!("The scores against {axis_title}"),
        caption,
        legend: legend(by_variant(forecast).map(|entries| entries[0].name.clone())),
        columns: 2,
        panels: PLOTTED.into_iter().chain(STRAINS).filter(applies).map(panel).collect(),
    }
}

fn stuck_marks(forecast: &Forecast, places: &[f64], high: f64) -> Vec<Mark> {
    let marks = by_variant(forecast).enumerate().flat_map(|(index, entries)| {
        let stuck =
            places.iter().zip(entries).filter(|(_, entry)| finished(entry, HEADLINE).is_none());
        let y = high * (0.95 - 0.06 * index as f64);
        stuck.map(move |(x, _)| Mark::Cell((*x, y), "×".into(), series_colour(index)))
    });
    marks.collect()
}

fn curve(index: usize, places: &[f64], entries: &[Variant], metric: &str) -> Vec<Mark> {
    let mut all: Vec<_> =
        places.iter().zip(entries).map(|(x, e)| (*x, finished(e, metric))).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (colour, mut marks) = (series_colour(index), Vec::new());
    for stretch in all.split(|(_, summary)| summary.is_none()).filter(|part| !part.is_empty()) {
        let along = |read: fn(&Summary) -> f64| {
            stretch.iter().filter_map(move |(x, summary)| Some((*x, read((*summary)?))))
        };
        let outline = along(|s| s.p5).chain(along(|s| s.p95).rev()).collect();
        marks.push(Mark::Area { outline, colour, opacity: 0.18 });
        marks.push(Mark::Line { points: along(|s| s.mean).collect(), colour, width: 2 });
        marks.extend(along(|s| s.mean).filter(|_| all.len() <= 40).map(|at| Mark::Dot(at, colour)));
    }
    marks
}
