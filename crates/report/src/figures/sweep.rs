//! Scores along one axis as lines, and over two as heat maps.

use plotters::prelude::{ViridisRGB, WHITE};
use rollcast_study::{AxisValues, Forecast, HEADLINE, Summary, Variant, magnitude, spell};

use super::PLOTTED;
use super::chart::{Figure, GREY, INK, Mark, PALE, Panel, Scale, greatest, series_colour, shorten};
use super::variants::{capitalised, legend};
use crate::layout::axis_titles;
use crate::units::{Unit, amount, title};

fn by_variant(forecast: &Forecast) -> impl Iterator<Item = &[Variant]> {
    forecast.variants.chunk_by(|a, b| a.name == b.name)
}

fn labels(axis: &AxisValues) -> Vec<String> {
    axis.values.iter().map(spell).collect()
}

/// A stuck point's scores depend on the horizon, and would flatten all the others.
fn finished<'a>(entry: &'a Variant, metric: &str) -> Option<&'a Summary> {
    entry.metrics.get(metric).filter(|_| entry.mean("completed").is_none_or(|share| share == 1.0))
}

/// The scale for an axis, and where each of its values lies on it.
fn placed(axis: &AxisValues, title: &str) -> (Scale, Vec<f64>) {
    let labels = labels(axis);
    let Some(places) = labels.iter().map(|label| magnitude(label)).collect::<Option<Vec<f64>>>()
    else {
        return (Scale::names(title, &labels, 5), (0..labels.len()).map(|i| i as f64).collect());
    };
    let plain = labels.iter().all(|label| label.parse::<f64>().is_ok());
    let unit = if plain { Unit::Plain } else { Unit::Seconds };
    let (low, high) = (places.iter().copied().fold(f64::MAX, f64::min), greatest(places.clone()));
    let slack = 0.03 * (high - low);
    (Scale::between(title, unit, low - slack, high + slack), places)
}

pub(super) fn lines(forecast: &Forecast) -> Figure {
    let axis_title = &axis_titles(forecast)[0];
    let (x, places) = placed(&forecast.axes[0], axis_title);
    let panel = |metric: &str| {
        let curves = by_variant(forecast).enumerate();
        let marks = curves.flat_map(|(index, entries)| curve(index, &places, entries, metric));
        let summaries = forecast.variants.iter().filter_map(|entry| finished(entry, metric));
        let high = 1.05 * greatest(summaries.map(|summary| summary.p95.max(summary.mean)));
        Panel {
            title: capitalised(metric),
            legend: legend(by_variant(forecast).map(|entries| entries[0].name.as_str())),
            height: 200,
            x: x.clone(),
            y: Scale::amounts(&title(metric), Unit::of(metric), high),
            marks: marks.chain(stuck_marks(forecast, &places, high)).collect(),
        }
    };
    Figure {
        name: "sweep".into(),
        title: format!("The scores against {axis_title}"),
        caption: "Lines are means, and bands run from p5 to p95. Lower is better. A × at the top \
                  marks a point at which the rollout gets stuck."
            .into(),
        columns: 2,
        panels: PLOTTED.map(panel).into(),
    }
}

fn stuck_marks(forecast: &Forecast, places: &[f64], high: f64) -> Vec<Mark> {
    let marks = by_variant(forecast).enumerate().flat_map(|(index, entries)| {
        let stuck =
            places.iter().zip(entries).filter(|(_, entry)| finished(entry, HEADLINE).is_none());
        let y = high * (0.97 - 0.04 * index as f64);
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

/// A map for each variant over the first two axes, with any others at their first value.
pub(super) fn heat_maps(forecast: &Forecast, metric: &str) -> Figure {
    let titles = axis_titles(forecast);
    let (across, down) = (labels(&forecast.axes[0]), labels(&forecast.axes[1]));
    let stride: usize = forecast.axes[2..].iter().map(|axis| axis.values.len()).product();
    let means = |entries: &[Variant]| -> Vec<Option<f64>> {
        entries.iter().step_by(stride).map(|entry| Some(finished(entry, metric)?.mean)).collect()
    };
    let all = || by_variant(forecast).flat_map(means).flatten();
    let high = greatest(all());
    let low = all().fold(high, f64::min);
    let share = |value: f64| if high > low { (value - low) / (high - low) } else { 0.0 };

    let map = |entries: &[Variant]| {
        let labelled = across.len() <= 12 && down.len() <= 24;
        let mut marks = Vec::new();
        for (index, mean) in means(entries).into_iter().enumerate() {
            let (x, y) = ((index / down.len()) as f64, (index % down.len()) as f64);
            let colour = mean.map_or(PALE, |mean| ViridisRGB::get_color(share(mean)));
            marks.push(Mark::Box((x - 0.5, y - 0.5), (x + 0.5, y + 0.5), colour));
            marks.extend(labelled.then(|| match mean {
                Some(mean) if share(mean) < 0.6 => Mark::Cell((x, y), amount(metric, mean), WHITE),
                Some(mean) => Mark::Cell((x, y), amount(metric, mean), INK),
                None => Mark::Cell((x, y), "stuck".into(), GREY),
            }));
        }
        let key = |step: u32| {
            let value = low + (high - low) * f64::from(step) / 4.0;
            (amount(metric, value), ViridisRGB::get_color(share(value)))
        };
        Panel {
            title: shorten(&entries[0].name),
            legend: (0..if high > low { 5 } else { 1 }).map(key).collect(),
            height: (26 * down.len() as u32).clamp(200, 420),
            x: Scale::names(&titles[0], &across, 12),
            y: Scale::names(&titles[1], &down, 20),
            marks,
        }
    };
    let held = titles.iter().zip(&forecast.axes).skip(2);
    let held = held.map(|(title, axis)| format!(" {title} is {}.", spell(&axis.values[0])));
    Figure {
        name: format!("heat-map-{}", title(metric).replace(' ', "-")),
        title: format!("Mean {} over {} and {}", title(metric), titles[0], titles[1]),
        caption: "Darker is better, on one scale for all variants. Grey is a stuck rollout."
            .to_owned()
            + &held.collect::<String>(),
        columns: 1,
        panels: by_variant(forecast).map(map).collect(),
    }
}
