//! The ledger's segments, joined into outages.

use std::collections::BTreeMap;

use rollcast_engine::{Span, Time};
use rollcast_ledger::timeline::Segment;
use rollcast_ledger::{Cause, Timeline, Trigger, UnitId};

/// One outage of one unit: at least one segment, in order.
#[derive(Debug)]
pub(super) struct Window(pub(super) Vec<Segment>);

impl Window {
    pub(super) fn unit(&self) -> UnitId {
        self.0[0].unit
    }

    pub(super) fn trigger(&self) -> Trigger {
        self.0[0].trigger
    }

    pub(super) fn from(&self) -> Time {
        self.0[0].from
    }

    pub(super) fn to(&self) -> Time {
        self.0[self.0.len() - 1].to
    }

    pub(super) fn length(&self) -> Span {
        self.to() - self.from()
    }
}

/// Joins segments into outages as the ledger counts them.
pub(super) fn windows(timeline: &Timeline) -> Vec<Window> {
    let mut segments = timeline.segments.clone();
    segments.sort_by_key(|segment| (segment.unit, segment.from));
    let joined = |a: &Segment, b: &Segment| {
        a.unit == b.unit && (b.from == a.to || b.from - a.to < timeline.outage_gap)
    };
    segments.chunk_by(joined).map(|segments| Window(segments.to_vec())).collect()
}

/// The cause that cost most in `windows`, and its share.
pub(super) fn main_cause<'a>(windows: impl IntoIterator<Item = &'a Window>) -> (Cause, f64) {
    let mut costs: BTreeMap<Cause, f64> = BTreeMap::new();
    for segment in windows.into_iter().flat_map(|window| &window.0) {
        let cost = segment.unserved * (segment.to - segment.from).as_secs_f64();
        *costs.entry(segment.cause).or_default() += cost;
    }
    let total: f64 = costs.values().sum();
    let worst = costs.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let (cause, cost) = worst.expect("a window has a segment");
    (cause, if total > 0.0 { cost / total } else { 1.0 })
}
