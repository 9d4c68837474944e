//! One run over time: pods, owners, outages, and load or lag. Time is cut into bins, so the
//! figure's size does not grow with the number of events.

use std::collections::BTreeMap;

use plotters::style::RGBColor;
use rollcast_engine::{Id, Time};
use rollcast_ledger::timeline::{PodState, Series, Subject};
use rollcast_ledger::{OwnerId, Timeline};

use super::chart::{Figure, GREY, INK, Mark, Palette, Panel, Point, Scale, greatest, rgb};
use crate::document::Slot;
use crate::shown_run::{RunKind, ShownRun};
use crate::timeline::{holdups, pod_spans, pods_by_tier, rollout_end, shown_end};
use crate::units::{Unit, clock};
use crate::words::{Nouns, capitalised, label};

const BINS: usize = 400;
/// Of a tier with more pods than this, an even sample is drawn.
const MOST_LANES: usize = 40;
const BLUE: RGBColor = rgb(0x0072b2);

/// A figure for each run but the bad ones, all on one time axis.
pub(crate) fn timelines(runs: &[ShownRun]) -> Vec<Figure> {
    let runs = || runs.iter().filter(|run| run.kind != RunKind::Bad);
    let timelines = || runs().map(|run| &run.replay.timeline);
    let whole = greatest(timelines().map(shown_end));
    // An hour of shedding after a rollout of minutes would squeeze the rollout into a corner.
    let rollout = greatest(timelines().map(rollout_end));
    let end = if whole > 2.0 * rollout { 1.5 * rollout } else { whole };
    let weights = timelines()
        .flat_map(holdups)
        .map(|h| (h.cause.name(), h.share * (h.to - h.from).as_secs_f64()));
    let palette = Palette::of(weights);

    let figure = |(number, run): (usize, &ShownRun)| {
        let (timeline, unit) = (&run.replay.timeline, Nouns::of(&run.replay.forecast).unit);
        let canvas = Canvas { timeline, end, unit, palette: &palette };
        let mut caption = "Each moment shows its peak.".to_owned();
        let mut panels = Vec::new();
        for (tier, all) in pods_by_tier(timeline) {
            let pods: Vec<_> =
                all.iter().copied().step_by(all.len().div_ceil(MOST_LANES)).collect();
            if pods.len() < all.len() {
                caption += &format!(" The lanes show {} of {} {tier}.", pods.len(), all.len());
            }
            panels.push(canvas.pods(tier, &pods));
            panels.extend(canvas.owners(&pods));
        }
        // A real rollout's files may not show its outages.
        let outages = (!timeline.units.is_empty()).then(|| canvas.outages("Who is held up"));
        panels.extend(outages.into_iter().chain(canvas.pressure()));
        if shown_end(timeline) > end {
            let until = clock(shown_end(timeline).ceil());
            caption += &format!(
                " The cluster is not quiet until about {}: the last panel has all of it.",
                until.trim_end_matches(".0")
            );
            panels.push(
                Canvas { end: whole, ..canvas }.outages("Who is held up, until all is quiet"),
            );
        }
        let (name, index) = (label(run.variant()), run.replay.run);
        let title = match run.kind {
            RunKind::Observed => "The real rollout".to_owned(),
            RunKind::Typical => format!("{name}: a typical run, number {index}"),
            _ => format!("{name}: run {index}"),
        };
        Figure {
            name: format!("timeline-{number}"),
            slot: Slot::Runs,
            title,
            caption,
            legend: Vec::new(),
            columns: 1,
            panels,
        }
    };
    (1..).zip(runs()).map(figure).collect()
}

#[derive(Clone, Copy)]
struct Canvas<'a> {
    timeline: &'a Timeline,
    /// In seconds.
    end: f64,
    unit: &'a str,
    palette: &'a Palette,
}

impl Canvas<'_> {
    fn panel(&self, title: &str, height: u32, y: Scale, marks: Vec<Mark>) -> Panel {
        let x = Scale::time(self.end);
        Panel { title: title.into(), legend: Vec::new(), height, x, y, marks }
    }

    fn lanes(&self, title: &str, pods: &[OwnerId], marks: Vec<Mark>) -> Panel {
        let names: Vec<&str> = pods.iter().map(|id| &*self.timeline.pod_names[*id]).collect();
        let height = (18 * names.len() as u32).clamp(54, 320);
        self.panel(title, height, Scale::lanes("", &names, 20), marks)
    }

    fn shows(&self, at: Time) -> bool {
        at.as_secs_f64() < self.end
    }

    fn bin(&self, at: Time) -> usize {
        ((at.as_secs_f64() / self.end * BINS as f64) as usize).min(BINS - 1)
    }

    fn start_of(&self, bin: usize) -> f64 {
        self.end * bin as f64 / BINS as f64
    }

    fn pods(&self, tier: &str, pods: &[OwnerId]) -> Panel {
        let (mut marks, mut legend) = (Vec::new(), BTreeMap::new());
        for (change, until) in pod_spans(self.timeline) {
            let (Ok(lane), Some((rank, name, colour))) =
                (pods.binary_search(&change.name), look(change.state, change.revision))
            else {
                continue;
            };
            // What lasts to the end of the run is drawn to the edge.
            let to = if until == self.timeline.end { self.end } else { until.as_secs_f64() };
            let (from, y) = (change.at.as_secs_f64(), lane as f64);
            if to.min(self.end) - from > self.end / 4000.0 {
                marks.push(Mark::Box((from, y - 0.38), (to, y + 0.38), colour));
                legend.insert(rank, (name.to_owned(), colour));
            }
        }
        Panel {
            legend: legend.into_values().collect(),
            ..self.lanes(&capitalised(tier), pods, marks)
        }
    }

    /// How many units each pod has, if this tier serves any.
    fn owners(&self, pods: &[OwnerId]) -> Option<Panel> {
        let timeline = self.timeline;
        let moves = timeline.ownership.iter().map(|o| (o.at, o.unit, Some(o.owner)));
        let splits = timeline.units.iter().filter_map(|(id, unit)| Some((unit.retired?, id, None)));
        let mut changes: Vec<_> = moves.chain(splits).filter(|(at, ..)| self.shows(*at)).collect();
        changes.sort_by_key(|(at, ..)| *at);

        let mut owner_of = vec![None; timeline.units.len()];
        let mut gains = vec![[0.0; BINS]; pods.len()];
        for (at, unit, owner) in changes {
            let before = std::mem::replace(&mut owner_of[unit.index()], owner);
            for (pod, gain) in [(before, -1.0), (owner, 1.0)] {
                if let Some(lane) = pod.and_then(|pod| pods.binary_search(&pod).ok()) {
                    gains[lane][self.bin(at)] += gain;
                }
            }
        }
        for lane in &mut gains {
            (1..BINS).for_each(|bin| lane[bin] += lane[bin - 1]);
        }
        let most = greatest(gains.iter().flatten().copied());
        let ridge = |(lane, counts): (usize, &[f64; BINS])| {
            let floor = lane as f64 + 0.45;
            let mut outline = self.steps(counts.iter().map(|count| floor - 0.9 * count / most));
            outline.extend([(self.end, floor), (0.0, floor)]);
            Mark::Area { outline, colour: BLUE, opacity: 0.6 }
        };
        let title = format!("The {}s of each pod (a full lane is {most})", self.unit);
        (most > 0.0)
            .then(|| self.lanes(&title, pods, gains.iter().enumerate().map(ridge).collect()))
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

    /// The units held up at the worst moment of each bin, by the colour of their cause.
    fn worst_moments(&self) -> Vec<Vec<f64>> {
        let mut changes = Vec::new();
        for holdup in holdups(self.timeline).filter(|holdup| self.shows(holdup.from)) {
            let layer = self.palette.place(holdup.cause.name());
            changes.push((holdup.from, layer, holdup.share));
            let ends = holdup.to < self.timeline.end && self.shows(holdup.to);
            changes.extend(ends.then_some((holdup.to, layer, -holdup.share)));
        }
        changes.sort_by_key(|(at, ..)| *at);
        let mut moments = changes.chunk_by(|a, b| a.0 == b.0).peekable();
        let mut now = vec![0.0; self.palette.legend().len()];
        let worst_of = |bin| {
            let mut worst = now.clone();
            while let Some(moment) = moments.next_if(|moment| self.bin(moment[0].0) == bin) {
                moment.iter().for_each(|(_, layer, change)| now[*layer] += change);
                if now.iter().sum::<f64>() > worst.iter().sum() {
                    worst.clone_from(&now);
                }
            }
            worst
        };
        (0..BINS).map(worst_of).collect()
    }

    fn outages(&self, title: &str) -> Panel {
        let (moments, mut stack) = (self.worst_moments(), [0.0; BINS]);
        let (mut marks, mut legend) = (Vec::new(), Vec::new());
        for (layer, (name, colour)) in self.palette.legend().into_iter().enumerate() {
            if moments.iter().all(|moment| moment[layer] < 1e-6) {
                continue;
            }
            stack.iter_mut().zip(&moments).for_each(|(top, moment)| *top += moment[layer]);
            let mut outline = self.steps(stack.iter().map(|top| (top * 1e3).round() / 1e3));
            outline.extend([(self.end, 0.0), (0.0, 0.0)]);
            marks.push(Mark::Area { outline, colour, opacity: 1.0 });
            legend.push((name, colour));
        }
        // Each layer reaches down to the axis, so the tallest goes first.
        marks.reverse();
        let y = Scale::amounts(&format!("{}s", self.unit), Unit::COUNT, 1.05 * greatest(stack));
        Panel { legend, ..self.panel(title, 110, y, marks) }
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
                110,
                Scale::amounts("records", Unit::COUNT, high),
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
        let y = Scale::amounts("load", Unit::PERCENT, high.max(1.1));
        let legend = legend.map(|(name, colour)| (name.to_owned(), colour)).into();
        Some(Panel { legend, ..self.panel("Load", 110, y, marks) })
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
