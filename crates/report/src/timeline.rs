//! What the story, the trace and the figure all read from a run's timeline.

use std::collections::BTreeMap;

use rollcast_engine::Time;
use rollcast_ledger::Timeline;
use rollcast_ledger::timeline::{PodChange, Series};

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

/// The seconds worth showing, which leave out most of the quiet period that ends a run.
pub(crate) fn shown_end(timeline: &Timeline) -> f64 {
    let outages = timeline.segments.iter().map(|s| if s.to < timeline.end { s.to } else { s.from });
    let lag = || timeline.samples.iter().filter(|sample| sample.series == Series::Lag);
    let peak = lag().map(|sample| sample.value).fold(0.0, f64::max);
    let usual = lag().next().map_or(0.0, |sample| sample.value);
    let backlog = usual + 0.1 * (peak - usual);
    let drained = lag().zip(lag().skip(1)).filter(|(before, _)| before.value > backlog);
    let changes = (timeline.pods.iter().map(|change| change.at))
        .chain(timeline.ownership.iter().map(|change| change.at))
        .chain(drained.map(|(_, after)| after.at))
        .chain(outages);
    (1.08 * changes.max().unwrap_or(Time::ZERO).as_secs_f64()).max(10.0)
}
