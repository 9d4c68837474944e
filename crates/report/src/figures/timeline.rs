//! One run over time: pods, owners, outages, and load or lag. Time is cut into bins, so the
//! figure's size does not grow with the number of events.

use std::collections::BTreeMap;

use plotters::style::RGBColor;
use rollcast_engine::{Id, Time};
use rollcast_ledger::timeline::{PodState, Series, Subject};
use rollcast_ledger::{Cause, OwnerId, Timeline};
use rollcast_study::Replay;

use super::chart::{Figure, GREY, INK, Mark, Panel, Point, Scale, cause_colour, greatest, rgb};
use crate::timeline::{pod_spans, shown_end};
use crate::units::{Unit, duration};
use crate::words::Nouns;

const BINS: usize = 400;
/// Of more pods than this, an even sample is drawn.
const MOST_LANES: usize = 40;
const BLUE: RGBColor = rgb(0x0072b2);

/// The run in `replay`, as the `number`th such figure of its report.
pub fn timeline_figure(replay: &Replay, number: usize) -> Figure {
    let (timeline, variant) = (&replay.timeline, &replay.forecast.variants[0]);
    let mut pods: Vec<OwnerId> = timeline.pod_names.ids().collect();
    let all_pods = pods.len();
    pods = pods.into_iter().step_by(all_pods.div_ceil(MOST_LANES).max(1)).collect();
    let sampled = match pods.len() {
        shown if shown < all_pods => format!(" The lanes show {shown} of {all_pods} pods."),
        _ => String::new(),
    };
    let unit = Nouns::of(variant).unit;
    let canvas = Canvas { timeline, end: shown_end(timeline), pods, unit };
    let bin = duration(canvas.start_of(1));
    let panels = [canvas.pods(), canvas.owners(), canvas.outages()];
    Figure {
        name: format!("timeline-{number}"),
        title: format!("{}: run {}", variant.name, replay.run),
        caption: format!(
            "From the start until just after the last change. Outages are averaged over each \
             {bin}.{sampled}"
        ),
        legend: Vec::new(),
        columns: 1,
        panels: panels.into_iter().chain(canvas.pressure()).collect(),
    }
}

struct Canvas<'a> {
    timeline: &'a Timeline,
    /// In seconds.
    end: f64,
    /// The pod of each lane.
    pods: Vec<OwnerId>,
    unit: &'static str,
}

impl Canvas<'_> {
    fn panel(&self, title: &str, height: u32, y: Scale, marks: Vec<Mark>) -> Panel {
        let x = Scale::time(self.end);
        Panel { title: title.into(), legend: Vec::new(), height, x, y, marks }
    }

    fn lanes(&self, title: &str, marks: Vec<Mark>) -> Panel {
        let names: Vec<&str> = self.pods.iter().map(|id| &*self.timeline.pod_names[*id]).collect();
        let height = (20 * names.len() as u32).clamp(60, 320);
        self.panel(title, height, Scale::lanes("pod", &names, 20), marks)
    }

    fn bin(&self, at: Time) -> usize {
        ((at.as_secs_f64() / self.end * BINS as f64) as usize).min(BINS - 1)
    }

    fn start_of(&self, bin: usize) -> f64 {
        self.end * bin as f64 / BINS as f64
    }

    fn pods(&self) -> Panel {
        let (mut marks, mut legend) = (Vec::new(), BTreeMap::new());
        for (change, until) in pod_spans(self.timeline) {
            let (Ok(lane), Some((rank, name, colour))) =
                (self.pods.binary_search(&change.name), look(change.state, change.revision))
            else {
                continue;
            };
            // What lasts to the end of the run is drawn to the edge.
            let to = if until == self.timeline.end { self.end } else { until.as_secs_f64() };
            let (from, y) = (change.at.as_secs_f64(), lane as f64);
            if to - from > self.end / 4000.0 {
                marks.push(Mark::Box((from, y - 0.38), (to, y + 0.38), colour));
                legend.insert(rank, (name.to_owned(), colour));
            }
        }
        Panel { legend: legend.into_values().collect(), ..self.lanes("Pods", marks) }
    }

    fn owners(&self) -> Panel {
        let timeline = self.timeline;
        let moves = timeline.ownership.iter().map(|o| (o.at, o.unit, Some(o.owner)));
        let splits = timeline.units.iter().filter_map(|(id, unit)| Some((unit.retired?, id, None)));
        let mut changes: Vec<_> = moves.chain(splits).collect();
        changes.sort_by_key(|(at, ..)| *at);

        let mut owner_of = vec![None; timeline.units.len()];
        let mut gains = vec![[0.0; BINS]; self.pods.len()];
        for (at, unit, owner) in changes {
            let before = std::mem::replace(&mut owner_of[unit.index()], owner);
            for (pod, gain) in [(before, -1.0), (owner, 1.0)] {
                if let Some(lane) = pod.and_then(|pod| self.pods.binary_search(&pod).ok()) {
                    gains[lane][self.bin(at)] += gain;
                }
            }
        }
        for lane in &mut gains {
            (1..BINS).for_each(|bin| lane[bin] += lane[bin - 1]);
        }
        let most = greatest(gains.iter().flatten().copied()).max(1.0);
        let ridge = |(lane, counts): (usize, &[f64; BINS])| {
            let floor = lane as f64 + 0.45;
            let mut outline = self.steps(counts.iter().map(|count| floor - 0.9 * count / most));
            outline.extend([(self.end, floor), (0.0, floor)]);
            Mark::Area { outline, colour: BLUE, opacity: 0.6 }
        };
        let title =
            format!("Owners: the {}s that each pod served last (a full lane is {most})", self.unit);
        self.lanes(&title, gains.iter().enumerate().map(ridge).collect())
    }

    /// A line through one level for each bin, with points only where it changes.
    fn steps(&self, levels: impl Iterator<Item = f64>) -> Vec<Point> {
        let mut points: Vec<Point> = Vec::new();
        for (bin, level) in levels.enumerate() {
            let x = self.start_of(bin);
            match points.last() {
                Some(&(_, last)) if last == level => {}
                Some(&(_, last)) => points.extend([(x, last), (x, level)]),
                None => points.push((x, level)),
            }
        }
        points.extend(points.last().map(|&(_, level)| (self.end, level)));
        points
    }

    fn outages(&self) -> Panel {
        let width = self.start_of(1);
        let mut down: BTreeMap<Cause, [f64; BINS]> = BTreeMap::new();
        for segment in &self.timeline.segments {
            let bins = down.entry(segment.cause).or_insert([0.0; BINS]);
            let (first, last) = (self.bin(segment.from), self.bin(segment.to));
            for (bin, units) in (first..).zip(&mut bins[first..=last]) {
                let from = segment.from.as_secs_f64().max(self.start_of(bin));
                let to = segment.to.as_secs_f64().min(self.start_of(bin + 1));
                *units += segment.unserved * (to - from).max(0.0) / width;
            }
        }
        let (mut stack, mut marks) = ([0.0; BINS], Vec::new());
        for (cause, bins) in &down {
            stack.iter_mut().zip(bins).for_each(|(top, units)| *top += units);
            let mut outline = self.steps(stack.iter().map(|top| (top * 1e3).round() / 1e3));
            outline.extend([(self.end, 0.0), (0.0, 0.0)]);
            marks.push(Mark::Area { outline, colour: cause_colour(*cause), opacity: 1.0 });
        }
        // Each layer reaches down to the axis, so the tallest goes first.
        marks.reverse();
        let y =
            Scale::amounts(&format!("{}s down", self.unit), Unit::Plain, 1.05 * greatest(stack));
        let legend = down.keys().map(|cause| (cause.name().to_owned(), cause_colour(*cause)));
        Panel { legend: legend.collect(), ..self.panel("Outages", 130, y, marks) }
    }

    /// The brokers' loads, or the group's lag.
    fn pressure(&self) -> Option<Panel> {
        let series = self.timeline.samples.first()?.series;
        let mut curves: BTreeMap<Subject, Vec<Point>> = BTreeMap::new();
        for sample in self.timeline.samples.iter().filter(|sample| sample.series == series) {
            curves.entry(sample.subject).or_default().push((sample.at.as_secs_f64(), sample.value));
        }
        let peaks = |curve: &mut Vec<Point>| {
            curve.sort_by(|a, b| a.0.total_cmp(&b.0));
            self.peaks(curve, series)
        };
        let curves: Vec<[f64; BINS]> = curves.values_mut().map(peaks).collect();
        let top: Vec<f64> = (0..BINS).map(|bin| greatest(curves.iter().map(|c| c[bin]))).collect();
        let high = 1.05 * greatest(top.iter().copied());
        if series == Series::Lag {
            let mut outline = self.steps(top.into_iter());
            outline.extend([(self.end, 0.0), (0.0, 0.0)]);
            let marks = vec![Mark::Area { outline, colour: BLUE, opacity: 0.6 }];
            return Some(self.panel(
                "Lag",
                130,
                Scale::amounts("records", Unit::Plain, high),
                marks,
            ));
        }
        let line = |levels: &[f64], colour, width| {
            let rounded = levels.iter().map(|load| (load * 200.0).round() / 200.0);
            Mark::Line { points: self.steps(rounded), colour, width }
        };
        let (each, limit) = (rgb(0x9fb3c8), rgb(0xd55e00));
        let sampled = curves.iter().step_by(curves.len().div_ceil(MOST_LANES));
        let mut marks: Vec<Mark> = sampled.map(|curve| line(curve, each, 1)).collect();
        marks.extend([line(&[1.0], limit, 1), line(&top, INK, 2)]);
        let legend = [("each broker", each), ("the busiest", INK), ("capacity", limit)];
        let y = Scale::amounts("load", Unit::Percent, high.max(1.1));
        let legend = legend.map(|(name, colour)| (name.to_owned(), colour)).into();
        Some(Panel { legend, ..self.panel("Load", 130, y, marks) })
    }

    /// The highest value of `curve` in each bin.
    fn peaks(&self, curve: &[Point], series: Series) -> [f64; BINS] {
        std::array::from_fn(|bin| {
            let (from, to) = (self.start_of(bin), self.start_of(bin + 1));
            let [first, beyond] = [from, to].map(|x| curve.partition_point(|point| point.0 <= x));
            let at_start = match (first.checked_sub(1).map(|index| curve[index]), curve.get(first))
            {
                (Some((x, y)), Some(next)) if series == Series::Lag => {
                    y + (next.1 - y) * (from - x) / (next.0 - x)
                }
                (before, _) => before.map_or(0.0, |(_, y)| y),
            };
            greatest(curve[first..beyond].iter().map(|point| point.1)).max(at_start)
        })
    }
}

/// A state's place in the legend, its name and its colour.
fn look(state: PodState, revision: u32) -> Option<(u8, &'static str, RGBColor)> {
    Some(match state {
        PodState::Ready if revision == 0 => (0, "ready, old", rgb(0xbcccdc)),
        PodState::Stopping => (1, "stopping", rgb(0xe69f00)),
        PodState::Scheduling => (2, "scheduling", GREY),
        PodState::Starting => (3, "starting", rgb(0x56b4e9)),
        PodState::Ready if revision % 2 == 1 => (4, "ready, new", BLUE),
        PodState::Ready => (5, "ready, newer", rgb(0x009e73)),
        PodState::Paused => (6, "paused", rgb(0xcc79a7)),
        PodState::Down => (7, "down", rgb(0x882255)),
        PodState::Gone => return None,
    })
}
