//! Variants side by side, on shared axes.

use rollcast_ledger::Cause;
use rollcast_study::Variant;

use super::PLOTTED;
use super::chart::{
    Figure, INK, Mark, Panel, Scale, cause_colour, greatest, series_colour, shorten,
};
use crate::units::{Nouns, Unit, amount, count, title};

/// Leaves room right of the longest bar for its label.
const LABEL_ROOM: f64 = 1.3;
const HALF_BAR: f64 = 0.32;

/// A panel with a lane for each variant.
fn lanes(variants: &[Variant], title: String, x: Scale, marks: Vec<Mark>) -> Panel {
    let name = |variant: &Variant| match variant.mean("completed") {
        Some(share) if share < 1.0 => format!("{} (stuck)", variant.name),
        _ => variant.name.clone(),
    };
    let names: Vec<String> = variants.iter().map(name).collect();
    let y = Scale::lanes("variant", &names, 60);
    Panel {
        title,
        legend: Vec::new(),
        height: 30 * variants.len().clamp(2, 60) as u32,
        x,
        y,
        marks,
    }
}

pub(super) fn scores(variants: &[Variant]) -> Figure {
    let panel = |metric: &str| {
        let summaries =
            || (0..).zip(variants).filter_map(|(i, v)| Some((i, v.metrics.get(metric)?)));
        let mut marks = Vec::new();
        for (index, summary) in summaries() {
            let y = index as f64;
            marks.extend([
                Mark::Box((0.0, y - HALF_BAR), (summary.mean, y + HALF_BAR), series_colour(index)),
                Mark::Line {
                    points: vec![(summary.p5, y), (summary.p95, y)],
                    colour: INK,
                    width: 1,
                },
                Mark::Label((summary.p95.max(summary.mean), y), amount(metric, summary.mean)),
            ]);
        }
        let high = LABEL_ROOM * greatest(summaries().map(|(_, s)| s.p95.max(s.mean)));
        lanes(
            variants,
            capitalised(metric),
            Scale::amounts(&title(metric), Unit::of(metric), high),
            marks,
        )
    };
    Figure {
        name: "scores".into(),
        title: "The variants side by side".into(),
        caption: "Bars and figures are means; lines run from p5 to p95. Shorter is better.".into(),
        columns: 2,
        panels: PLOTTED.map(panel).into(),
    }
}

pub(super) fn causes(variants: &[Variant]) -> Figure {
    let total = |variant: &Variant| variant.causes.values().sum::<f64>();
    let mut marks = Vec::new();
    for (index, variant) in variants.iter().enumerate() {
        let (mut x, y) = (0.0, index as f64);
        for (name, seconds) in variant.causes.iter().filter(|(_, seconds)| **seconds > 0.0) {
            let colour = Cause::from_name(name).map_or(INK, cause_colour);
            marks.push(Mark::Box((x, y - HALF_BAR), (x + seconds, y + HALF_BAR), colour));
            x += seconds;
        }
        marks.push(Mark::Label((x, y), count(x)));
    }
    let seen = |cause: &&Cause| variants.iter().any(|v| v.causes.get(cause.name()) > Some(&0.0));
    let legend = Cause::ALL.iter().filter(seen).map(|c| (c.name().to_owned(), cause_colour(*c)));
    let unit = Nouns::of(&variants[0]).unit;
    let high = 1.08 * greatest(variants.iter().map(total));
    let x = Scale::amounts(&format!("unavailable {unit}-seconds"), Unit::Plain, high);
    Figure {
        name: "causes".into(),
        title: "Outage by cause".into(),
        caption: format!(
            "What an unavailable {unit} was still waiting for, as a mean over the runs."
        ),
        columns: 1,
        panels: vec![Panel {
            legend: legend.collect(),
            ..lanes(variants, String::new(), x, marks)
        }],
    }
}

pub(super) fn distributions(variants: &[Variant]) -> Figure {
    let panel = |metric: &&str| {
        let runs = || (0..).zip(variants).filter_map(|(i, v)| Some((i, v.samples.get(*metric)?)));
        let curve = |(index, samples): (usize, &Vec<f64>)| Mark::Line {
            points: staircase(samples),
            colour: series_colour(index),
            width: 2,
        };
        let high = 1.04 * greatest(runs().flat_map(|(_, samples)| samples.iter().copied()));
        Panel {
            title: capitalised(metric),
            legend: legend(variants.iter().map(|variant| variant.name.as_str())),
            height: 200,
            x: Scale::amounts(&title(metric), Unit::of(metric), high),
            y: Scale::amounts("runs at or below", Unit::Percent, 1.02),
            marks: runs().map(curve).collect(),
        }
    };
    Figure {
        name: "distributions".into(),
        title: "From the best run to the worst".into(),
        caption: "Further left is better. A steep curve is a predictable rollout; a long flat top \
                  is a rare bad one."
            .into(),
        columns: 2,
        panels: PLOTTED[..2].iter().map(panel).collect(),
    }
}

/// The share of samples at or below each value, in at most 200 steps.
fn staircase(samples: &[f64]) -> Vec<(f64, f64)> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let steps = sorted.len().min(200);
    let step = |index: usize| {
        let value = sorted[(index + 1) * sorted.len() / steps - 1];
        [index, index + 1].map(|level| (value, level as f64 / steps as f64))
    };
    (0..steps).flat_map(step).collect()
}

pub(super) fn legend<'a>(
    names: impl Iterator<Item = &'a str>,
) -> Vec<(String, plotters::style::RGBColor)> {
    names.enumerate().map(|(index, name)| (shorten(name), series_colour(index))).collect()
}

pub(super) fn capitalised(metric: &str) -> String {
    let mut title = title(metric);
    title[..1].make_ascii_uppercase();
    title
}
