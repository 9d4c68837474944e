//! A run's outages, and the longest one step by step.

use super::windows::{Window, main_cause};
use std::cmp::Reverse;

use rollcast_engine::Time;
use rollcast_ledger::timeline::Subject;
use rollcast_ledger::{OwnerId, Timeline, Trigger};
use serde::Serialize;

use super::events::{Event, in_order, notes, pod_changes};
use crate::document::Tone;
use crate::timeline::reason;
use crate::units::{clock, duration, percent};
use crate::words::cause_title;

#[derive(Debug, Serialize)]
pub(super) struct LongestOutage {
    unit: String,
    from_seconds: f64,
    pub(super) seconds: f64,
    trigger: &'static str,
    main_cause: &'static str,
    main_cause_share: f64,
    owner_before: Option<String>,
    owner_after: Option<String>,
    pub(super) steps: Vec<Event>,
}

impl LongestOutage {
    pub(super) fn among(timeline: &Timeline, windows: &[Window]) -> Option<Self> {
        let window =
            windows.iter().min_by_key(|window| (Reverse(window.length()), window.from()))?;
        let owner_at = |time: Time| {
            let mut changes = timeline.ownership.iter().rev();
            changes.find(|o| o.unit == window.unit() && o.at <= time).map(|change| change.owner)
        };
        let ends = window.to() < timeline.end;
        let (before, after) = (owner_at(window.from()), owner_at(window.to()).filter(|_| ends));
        let name = |owner: Option<OwnerId>| owner.map(|owner| timeline.pod_names[owner].clone());

        let mut steps = context(timeline, window, [before, after]);
        steps.extend(window.0.chunk_by(|a, b| a.cause == b.cause).map(|stretch| {
            let (from, cause) = (stretch[0].from, stretch[0].cause);
            let lasted = duration((stretch[stretch.len() - 1].to - from).as_secs_f64());
            Event::new(
                from,
                format!(
                    "{}, for {lasted}. {}",
                    reason(timeline, cause, stretch[0].tier),
                    cause.meaning()
                ),
                Tone::Bad,
            )
        }));
        steps.push(match name(after) {
            Some(owner) => Event::new(window.to(), format!("{owner} serves it"), Tone::Good),
            None => Event::new(window.to(), "the run ends with it still down".into(), Tone::Bad),
        });
        let (cause, share) = main_cause([window]);
        Some(Self {
            unit: timeline.units[window.unit()].name.clone(),
            from_seconds: window.from().as_secs_f64(),
            seconds: window.length().as_secs_f64(),
            trigger: window.trigger().name(),
            main_cause: cause.name(),
            main_cause_share: share,
            owner_before: name(before),
            owner_after: name(after),
            steps: in_order(steps),
        })
    }

    pub(super) fn summary(&self) -> String {
        format!(
            "{}{} was down for {} from {}. {} Of the wait, {} came from {}.",
            self.unit,
            self.owner_before.as_ref().map(|owner| format!(", on {owner},")).unwrap_or_default(),
            duration(self.seconds),
            clock(self.from_seconds),
            Trigger::from_name(self.trigger).map_or("", Trigger::meaning),
            percent(self.main_cause_share),
            cause_title(self.main_cause),
        )
    }
}

/// What happened to the unit, its two owners and the cluster during the outage, from the event
/// on the old owner that led to it.
fn context(timeline: &Timeline, window: &Window, owners: [Option<OwnerId>; 2]) -> Vec<Event> {
    let (from, to) = (window.from().as_secs_f64(), window.to().as_secs_f64());
    let owners_fault = matches!(
        window.trigger(),
        Trigger::Shutdown | Trigger::ForcedKill | Trigger::Crash | Trigger::SessionLoss
    );
    let earlier = pod_changes(timeline, |pod| owners_fault && Some(pod) == owners[0]);
    let lead = earlier.into_iter().rfind(|event| event.at_seconds < from && !event.is_detail);
    let lead = lead.filter(|_| window.trigger() != Trigger::Crash);

    let mut events = notes(timeline, |subject| subject == Subject::Rollout);
    events.extend(pod_changes(timeline, |pod| owners.contains(&Some(pod))));
    events.extend(notes(timeline, |subject| match subject {
        Subject::Rollout => false,
        Subject::Cluster => true,
        Subject::Pod(pod) => owners.contains(&Some(pod)),
        Subject::Unit(unit) => unit == window.unit(),
    }));
    events.retain(|event| (from..=to).contains(&event.at_seconds));
    lead.into_iter().chain(events).collect()
}
