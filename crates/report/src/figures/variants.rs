//! Variants side by side, on shared axes.

use rollcast_ledger::Cause;
use rollcast_study::Variant;

use super::PLOTTED;
use super::chart::{
    Figure, INK, Legend, Mark, Panel, Scale, cause_colour, greatest, series_colour,
};
use crate::units::{Unit, amount, count};
use crate::words::{Nouns, capitalised, shorten, title};

/// Leaves room right of the longest line for the column of figures.
const LABEL_ROOM: f64 = 1.22;
const HALF_BAR: f64 = 0.32;

/// A stuck rollout has short bars, and must not look good for that.
fn name(variant: &Variant) -> String {
    let mark = if variant.stuck_share() > 0.0 { " (stuck)" } else { "" };
    format!("{}{mark}", variant.name)
}

/// A panel with a lane for each variant.
fn lanes(variants: &[Variant], title: String, x: Scale, marks: Vec<Mark>) -> Panel {
    let names: Vec<String> = variants.iter().map(name).collect();
    let y = Scale::lanes("variant", &names, names.len());
    Panel { title, legend: Vec::new(), height: 30 * variants.len().max(2) as u32, x, y, marks }
}

/// The figures stand in a column, since one at the end of a line would seem to be its length.
fn bars(variants: &[Variant], metric: &str) -> Panel {
    // The time of a stuck rollout is only the horizon.
    let is_endless = |variant: &Variant| metric == "rollout_seconds" && variant.stuck_share() > 0.0;
    let summaries = || {
        let drawn = variants.iter().enumerate().filter(|(_, variant)| !is_endless(variant));
        drawn.filter_map(|(index, variant)| Some((index, variant.metrics.get(metric)?)))
    };
    let high = greatest(summaries().map(|(_, summary)| summary.p95.max(summary.mean)));
    let mut x = Scale::amounts(&title(metric), Unit::of(metric), high);
    let edge = x.range.end;
    x.range.end *= LABEL_ROOM;

    let mut marks = Vec::new();
    for (index, summary) in summaries() {
        let y = index as f64;
        marks.extend([
            Mark::Box((0.0, y - HALF_BAR), (summary.mean, y + HALF_BAR), series_colour(index)),
            Mark::Line { points: vec![(summary.p5, y), (summary.p95, y)], colour: INK, width: 1 },
        ]);
    }
    marks.extend(variants.iter().enumerate().filter_map(|(index, variant)| {
        let mean = amount(metric, variant.mean(metric)?);
        let text = if is_endless(variant) { "stuck".to_owned() } else { mean };
        Some(Mark::Label((1.04 * edge, index as f64), text))
    }));
    lanes(variants, capitalised(metric), x, marks)
}

pub(super) fn scores(variants: &[Variant]) -> Figure {
    Figure {
        name: "scores".into(),
        title: "The variants side by side".into(),
        caption: "Bars and figures are means; lines run from p5 to p95. Shorter is better.".into(),
        legend: Vec::new(),
        columns: 2,
        panels: PLOTTED.map(|metric| bars(variants, metric)).into(),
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
        legend: legend.collect(),
        columns: 1,
        panels: vec![lanes(variants, String::new(), x, marks)],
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
            legend: Vec::new(),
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
        legend: if variants.len() > 1 { legend(variants.iter().map(name)) } else { Vec::new() },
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

pub(super) fn legend(names: impl Iterator<Item = String>) -> Legend {
    names.enumerate().map(|(index, name)| (shorten(&name), series_colour(index))).collect()
}
