//! The events of a run, in words.

use std::collections::{BTreeMap, BTreeSet};

use rollcast_engine::{Span, Time};
use rollcast_ledger::timeline::{Note, PodState, Subject};
use rollcast_ledger::{OwnerId, Timeline};
use serde::Serialize;

use super::windows::{Window, main_cause};
use crate::document::Tone;
use crate::units::duration;
use crate::words::several;

/// Outages with one trigger are told as one if each starts within this of the others' end,
const BURST_GAP: Span = Span::from_secs(3);
/// and within this of the last start, so that one long outage does not join two pods' stops.
const BURST_PACE: Span = Span::from_secs(15);

/// The order of events at one instant. A timeline keeps each kind in a list of its own, and so
/// does not say which led to which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// A pod comes up, which may pass a gate.
    Arrival,
    Rollout,
    /// A pod stops, dies or freezes.
    Departure,
    Note,
    /// A pod is gone, or is replaced at once.
    Replacement,
    Outage,
}

#[derive(Debug, Serialize)]
pub(super) struct Event {
    pub(super) at_seconds: f64,
    pub(super) text: String,
    #[serde(skip)]
    pub(super) tone: Tone,
    /// A short story can do without it.
    #[serde(skip)]
    pub(super) is_detail: bool,
    #[serde(skip)]
    turn: Turn,
}

impl Event {
    pub(super) fn new(at: Time, text: String, tone: Tone) -> Self {
        Self { at_seconds: at.as_secs_f64(), text, tone, is_detail: false, turn: Turn::Outage }
    }
}

pub(super) fn in_order(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by(|a, b| a.at_seconds.total_cmp(&b.at_seconds).then(a.turn.cmp(&b.turn)));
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
    let event = |note: &Note| Event {
        turn: if note.subject == Subject::Rollout { Turn::Rollout } else { Turn::Note },
        ..Event::new(note.at, note.text.clone(), Tone::Plain)
    };
    notes.map(event).collect()
}

pub(super) fn pod_changes(timeline: &Timeline, of: impl Fn(OwnerId) -> bool) -> Vec<Event> {
    let ready = timeline.pods.iter().filter(|change| change.state == PodState::Ready);
    let ever_ready: BTreeSet<u32> = ready.map(|change| change.pod).collect();
    let (mut last_state, mut last_end) = (BTreeMap::new(), BTreeMap::new());
    let mut events = Vec::new();
    for change in timeline.pods.iter().filter(|change| of(change.name)) {
        let before = last_state.insert(change.pod, (change.state, change.at));
        let lasted = before.map(|(_, since)| duration((change.at - since).as_secs_f64()));
        let revision = if change.revision == 0 { "old" } else { "new" };
        let (what, is_detail) = match (before.map(|(state, _)| state), change.state) {
            (None, PodState::Ready) if change.at <= Time::ZERO => continue,
            (Some(PodState::Paused), _) => ("resumes".to_owned(), false),
            (_, PodState::Scheduling) => {
                ("is created".to_owned(), ever_ready.contains(&change.pod))
            }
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
        let turn = match change.state {
            PodState::Stopping | PodState::Paused | PodState::Down => Turn::Departure,
            PodState::Gone => Turn::Replacement,
            _ if last_end.get(&change.name) == Some(&change.at) => Turn::Replacement,
            _ => Turn::Arrival,
        };
        if matches!(change.state, PodState::Down | PodState::Gone) {
            last_end.insert(change.name, change.at);
        }
        let text = format!("{} {what}", timeline.pod_names[change.name]);
        events.push(Event { is_detail, turn, ..Event::new(change.at, text, Tone::Plain) });
    }
    events
}

fn bursts(windows: &[Window], unit: &str) -> Vec<Event> {
    let mut windows: Vec<&Window> = windows.iter().collect();
    windows.sort_by_key(|window| (window.trigger(), window.from()));
    let continues = |last: &Window, end: Time, next: &Window| {
        last.trigger() == next.trigger()
            && next.from() <= (end + BURST_GAP).min(last.from() + BURST_PACE)
    };
    let mut bursts: Vec<(Time, Vec<&Window>)> = Vec::new();
    for window in windows {
        match bursts.last_mut() {
            Some((end, burst)) if continues(burst[burst.len() - 1], *end, window) => {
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
            "{} down for {}{} after {}, mostly because of {}",
            several(units, unit),
            if burst.len() > 1 { "up to " } else { "" },
            duration(longest.as_secs_f64()),
            burst[0].trigger().title(),
            main_cause(burst.iter().copied()).0.title(),
        );
        Event::new(burst[0].from(), text, Tone::Bad)
    };
    bursts.iter().map(tell).collect()
}
