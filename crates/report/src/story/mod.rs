//! One run, told in order, with its longest outage traced to its cause.

mod events;
mod export;
mod outages;

use std::collections::BTreeMap;

use rollcast_engine::Time;
use rollcast_ledger::Timeline;
use rollcast_ledger::timeline::PodChange;
use rollcast_study::{HEADLINE, Replay};
use serde::Serialize;

use crate::document::{Document, Table, Tone, Toned};
use crate::layout;
use crate::units::{Nouns, amount, clock, duration};
use events::Event;

pub use export::{quote, runbook, trace};
use outages::LongestOutage;

/// How many lines of a list are shown unless all are asked for.
const EVENTS_SHOWN: usize = 32;
const STEPS_SHOWN: usize = 20;

/// What happened in one run.
#[derive(Debug, Serialize)]
pub struct Story<'a> {
    #[serde(skip)]
    replay: &'a Replay,
    run: u32,
    events: Vec<Event>,
    longest_outage: Option<LongestOutage>,
    commands: Vec<String>,
}

impl<'a> Story<'a> {
    /// Reads the story from the run's timeline.
    pub fn of(replay: &'a Replay) -> Self {
        let timeline = &replay.timeline;
        let windows = outages::windows(timeline);
        let unit = Nouns::of(&replay.forecast.variants[0]).unit;
        Self {
            replay,
            run: replay.run,
            events: events::of_run(timeline, &windows, unit),
            longest_outage: LongestOutage::among(timeline, &windows),
            commands: timeline.commands.iter().map(export::command_line).collect(),
        }
    }

    /// The story for people. It is kept short unless `whole`.
    pub fn document(&self, whole: bool) -> Document {
        let forecast = &self.replay.forecast;
        let variant = &forecast.variants[0];
        let mut document = Document::default();
        let method = format!("Run {} of {}, seed {}", self.run, variant.name, forecast.seed);
        document.title(forecast.name.as_deref().unwrap_or("Rollout forecast"), &method);
        document.verdict(self.summary());
        layout::unfinished(&mut document, forecast);

        let limit = |shown| if whole { usize::MAX } else { shown };
        document.section("What happened", table(&self.events, limit(EVENTS_SHOWN)));
        if let Some(outage) = &self.longest_outage {
            document.heading("The longest outage, step by step");
            document.text(outage.summary());
            document.table(table(&outage.steps, limit(STEPS_SHOWN)));
        }
        layout::findings(&mut document, forecast, variant);
        layout::assumptions(&mut document, forecast);
        document
    }

    fn summary(&self) -> Toned {
        let variant = &self.replay.forecast.variants[0];
        let score = |metric| amount(metric, variant.mean(metric).unwrap_or_default());
        let (tone, ending) = match variant.mean("completed") {
            Some(0.0) => (Tone::Bad, "The rollout never finished. ".to_owned()),
            _ if variant.mean("rollout_seconds") == Some(0.0) => (Tone::Plain, String::new()),
            _ => (Tone::Plain, format!("The rollout took {}. ", score("rollout_seconds"))),
        };
        let harm = match &self.longest_outage {
            Some(outage) => format!(
                "This run had {} of downtime and {} moves; the longest outage lasted {}.",
                score(HEADLINE),
                score("moves"),
                duration(outage.seconds)
            ),
            None => "Nothing was ever unavailable.".to_owned(),
        };
        tone.of(format!("{ending}{harm}"))
    }

    /// The run's scores in the result format, with the story under the key `story`.
    pub fn json(&self) -> String {
        #[derive(Serialize)]
        struct Told<'a> {
            #[serde(flatten)]
            forecast: &'a rollcast_study::Forecast,
            story: &'a Story<'a>,
        }
        let told = Told { forecast: &self.replay.forecast, story: self };
        serde_json::to_string_pretty(&told).expect("all keys are strings") + "\n"
    }

    /// One row for each event.
    pub fn csv(&self) -> String {
        let rows = self.events.iter().map(|e| vec![e.at_seconds.to_string(), e.text.clone()]);
        crate::data::csv_of([vec!["at_seconds".into(), "event".into()]].into_iter().chain(rows))
    }
}

/// At most `limit` events. Detail goes first, and then the middle.
fn table(events: &[Event], limit: usize) -> Table {
    let mut shown: Vec<&Event> = events.iter().collect();
    if shown.len() > limit {
        shown.retain(|event| !event.is_detail);
    }
    let row =
        |event: &&Event| (Tone::Quiet.of(clock(event.at_seconds)), event.tone.of(&event.text));
    let mut rows: Vec<(Toned, Toned)> = shown.iter().map(row).collect();
    if rows.len() > limit {
        let middle = limit * 2 / 3..rows.len() - limit / 3;
        let gap = format!("… {} more; --all shows everything", middle.len());
        rows.splice(middle, [(Toned::default(), Tone::Quiet.of(gap))]);
    }
    let (times, texts): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Table::default().figures("time", times).words("event", texts)
}

/// Each change of a pod's state, and when that state ended.
pub(crate) fn pod_spans(timeline: &Timeline) -> Vec<(&PodChange, Time)> {
    let mut next_change = BTreeMap::new();
    let span = |change| {
        let PodChange { pod, at, .. }: &PodChange = change;
        (change, next_change.insert(pod, at).copied().unwrap_or(timeline.end))
    };
    let mut spans: Vec<(&PodChange, Time)> = timeline.pods.iter().rev().map(span).collect();
    spans.reverse();
    spans
}
