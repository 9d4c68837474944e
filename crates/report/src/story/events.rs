//! The events of a run, in words.

use std::collections::{BTreeMap, BTreeSet};

use rollcast_engine::{Span, Time};
use rollcast_ledger::timeline::{PodState, Subject};
use rollcast_ledger::{OwnerId, Timeline};
use serde::Serialize;

use super::outages::{Window, main_cause};
use crate::document::Tone;
use crate::units::{duration, several};

/// Outages with one trigger that start within this of each other's end are told as one.
const BURST_GAP: Span = Span::from_secs(3);

#[derive(Debug, Serialize)]
pub(super) struct Event {
    pub(super) at_seconds: f64,
    pub(super) text: String,
    #[serde(skip)]
    pub(super) tone: Tone,
    /// A short story can do without it.
    #[serde(skip)]
    pub(super) is_detail: bool,
}

impl Event {
    pub(super) fn new(at: Time, text: String, tone: Tone) -> Self {
        Self { at_seconds: at.as_secs_f64(), text, tone, is_detail: false }
    }
}

pub(super) fn in_order(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by(|a, b| a.at_seconds.total_cmp(&b.at_seconds));
    events
}

pub(super) fn of_run(timeline: &Timeline, windows: &[Window], unit: &str) -> Vec<Event> {
    let mut events = notes(timeline, |subject| subject == Subject::Rollout);
    events.extend(pod_changes(timeline, |_| true));
    let others = notes(timeline, |subject| matches!(subject, Subject::Cluster | Subject::Pod(_)));
    events.extend(others.into_iter().map(|event| Event { is_detail: true, ..event }));
    events.extend(bursts(windows, unit));
    in_order(events)
}

pub(super) fn notes(timeline: &Timeline, about: impl Fn(Subject) -> bool) -> Vec<Event> {
    let notes = timeline.notes.iter().filter(|note| about(note.subject));
    notes.map(|note| Event::new(note.at, note.text.clone(), Tone::Plain)).collect()
}

pub(super) fn pod_changes(timeline: &Timeline, of: impl Fn(OwnerId) -> bool) -> Vec<Event> {
    let mut last_state = BTreeMap::new();
    let mut events = Vec::new();
    for change in timeline.pods.iter().filter(|change| of(change.name)) {
        let before = last_state.insert(change.pod, (change.state, change.at));
        let lasted = before.map(|(_, since)| duration((change.at - since).as_secs_f64()));
        let revision = if change.revision == 0 { "old" } else { "new" };
        let (what, is_detail) = match (before.map(|(state, _)| state), change.state) {
            (None, PodState::Ready) if change.at <= Time::ZERO => continue,
            (Some(PodState::Paused), _) => ("resumes".to_owned(), false),
            (_, PodState::Scheduling) => ("is created".to_owned(), true),
            (_, PodState::Starting) => ("starts".to_owned(), true),
            (_, PodState::Ready) => (format!("is Ready on the {revision} revision"), false),
            (_, PodState::Stopping) => ("begins to stop".to_owned(), false),
            (_, PodState::Paused) => ("freezes".to_owned(), false),
            (_, PodState::Down) => ("is down".to_owned(), false),
            (Some(PodState::Stopping), PodState::Gone) => {
                (format!("is gone, after {}", lasted.unwrap_or_default()), true)
            }
            (_, PodState::Gone) => ("is gone".to_owned(), true),
        };
        let text = format!("{} {what}", timeline.pod_names[change.name]);
        events.push(Event { is_detail, ..Event::new(change.at, text, Tone::Plain) });
    }
    events
}

fn bursts(windows: &[Window], unit: &str) -> Vec<Event> {
    let mut windows: Vec<&Window> = windows.iter().collect();
    windows.sort_by_key(|window| (window.trigger(), window.from()));
    let mut bursts: Vec<(Time, Vec<&Window>)> = Vec::new();
    for window in windows {
        match bursts.last_mut() {
            Some((end, burst))
                if burst[0].trigger() == window.trigger() && window.from() <= *end + BURST_GAP =>
            {
                *end = window.to().max(*end);
                burst.push(window);
            }
            _ => bursts.push((window.to(), vec![window])),
        }
    }
    let tell = |(_, burst): &(Time, Vec<&Window>)| {
        let units = burst.iter().map(|window| window.unit()).collect::<BTreeSet<_>>().len();
        let longest = burst.iter().map(|window| window.length()).max().unwrap_or_default();
        let text = format!(
            "{} down for {}{}: {}, mostly {}",
            several(units, unit),
            if burst.len() > 1 { "up to " } else { "" },
            duration(longest.as_secs_f64()),
            burst[0].trigger(),
            main_cause(burst.iter().copied()).0,
        );
        Event::new(burst[0].from(), text, Tone::Bad)
    };
    bursts.iter().map(tell).collect()
}
