//! One run, told in order, with its longest outage traced to its cause.

mod events;
mod outages;
mod partitions;
mod trace;
mod windows;

use rollcast_engine::{Span, Time};
use rollcast_study::{HEADLINE, Replay};
use serde::Serialize;

use crate::document::{Answer, Block, Depth, Document, Facts, Slot, Table, Tone, Toned};
use crate::layout;
use crate::units::{amount, clock, duration};
use crate::words::{Nouns, label, several};
use events::Event;
use outages::LongestOutage;

pub use trace::trace;

/// How many lines of a list are shown unless all are asked for.
const EVENTS_SHOWN: usize = 32;
const STEPS_SHOWN: usize = 20;
const PARTITIONS_SHOWN: usize = 5;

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
        let windows = windows::windows(timeline);
        let unit = Nouns::of(&replay.forecast).unit;
        Self {
            replay,
            run: replay.run,
            events: events::of_run(timeline, &windows, unit),
            longest_outage: LongestOutage::among(timeline, &windows),
            commands: timeline.commands.iter().map(|(_, text)| text.clone()).collect(),
        }
    }

    /// The story for people.
    pub fn document(&self, depth: Depth) -> Document {
        let forecast = &self.replay.forecast;
        let variant = &forecast.variants[0];
        let mut document = Document::default();
        let method = format!("run {} of {}, seed {}", self.run, label(variant), forecast.seed);
        document.title(forecast.name.as_deref().unwrap_or("Rollout forecast"), &method);
        let mut facts = Facts::default();
        layout::troubles(&mut facts, forecast);
        layout::scope(&mut facts, variant);
        document.push(Block::Answer(Answer {
            summary: self.summary(),
            facts,
            ..Answer::default()
        }));
        document.warnings(&layout::warnings(forecast));
        document.push(Block::Slot(Slot::Runs));

        let limit = |shown| depth.limit(shown);
        document.section("What happened", table(&self.events, limit(EVENTS_SHOWN)));
        if let Some(outage) = &self.longest_outage {
            document.heading("The longest outage, step by step");
            document.text(outage.summary());
            document.table(table(&outage.steps, limit(STEPS_SHOWN)));
        }
        let partitions = partitions::worst(&self.replay.timeline, limit(PARTITIONS_SHOWN));
        document.section("The partitions hurt most", partitions);
        layout::findings(&mut document, forecast, variant, depth);
        document.push(Block::Slot(Slot::Files { headed: false }));
        match depth {
            Depth::Brief => document.text(Tone::Quiet.of(layout::closing(forecast))),
            Depth::Whole => layout::assumptions(&mut document, forecast),
        }
        document
    }

    fn summary(&self) -> Toned {
        let variant = &self.replay.forecast.variants[0];
        let score = |metric| amount(metric, variant.mean(metric).unwrap_or_default());
        let (tone, ending) = if variant.stuck_share() > 0.0 {
            (Tone::Bad, "The rollout never finished. ".to_owned())
        } else if variant.has_rollout() {
            (Tone::Plain, format!("The rollout took {}. ", score("rollout_seconds")))
        } else {
            (Tone::Plain, String::new())
        };
        let harm = match &self.longest_outage {
            Some(outage) => format!(
                "This run had {} of downtime and {} moves; the longest outage lasted {}.",
                score(HEADLINE),
                score("moves"),
                duration(outage.seconds)
            ),
            None if variant.mean(HEADLINE) > Some(0.0) => {
                format!(
                    "No client was cut off, but slow service cost {} of downtime.",
                    score(HEADLINE)
                )
            }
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
        crate::json(&Told { forecast: &self.replay.forecast, story: self })
    }

    /// One row for each event.
    pub fn csv(&self) -> String {
        let rows = self.events.iter().map(|e| vec![e.at_seconds.to_string(), e.text.clone()]);
        crate::csv::csv_of([vec!["at_seconds".into(), "event".into()]].into_iter().chain(rows))
    }
}

/// The events that a replay steps through.
pub(crate) fn landmarks(replay: &Replay) -> Vec<(Time, String)> {
    let events = Story::of(replay).events.into_iter().filter(|event| !event.is_detail);
    events
        .map(|event| (Time::ZERO + Span::from_secs_f64(event.at_seconds.max(0.0)), event.text))
        .collect()
}

/// At most `limit` events. Detail goes first, and then the middle.
fn table(events: &[Event], limit: usize) -> Table {
    let mut shown: Vec<&Event> = events.iter().collect();
    if shown.len() > limit {
        shown.retain(|event| !event.is_detail);
    }
    let details = events.len() - shown.len();
    let row =
        |event: &&Event| (Tone::Quiet.of(clock(event.at_seconds)), event.tone.of(&event.text));
    let mut rows: Vec<(Toned, Toned)> = shown.iter().map(row).collect();
    if rows.len() > limit {
        let middle = limit * 2 / 3..rows.len() - limit / 3;
        let gap = format!("… {} more; --all shows everything", middle.len());
        rows.splice(middle, [(Toned::default(), Tone::Quiet.of(gap))]);
    } else if details > 0 {
        let rest = format!("… and {}; --all shows everything", several(details, "lesser event"));
        rows.push((Toned::default(), Tone::Quiet.of(rest)));
    }
    let (times, texts): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Table::default().figures("time", times).words("event", texts)
}
