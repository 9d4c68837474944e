use std::sync::Arc;

use rollcast_engine::{Span, Table, Time, define_id};

use crate::tally::{Tally, Weight};
use crate::timeline::{self, Note, Ownership, Sample, Segment, Series, Subject, Timeline};
use crate::{Cause, GroupScores, Metric, Scores, Trigger};

define_id!(
    /// A bundle with clients, or a partition.
    pub UnitId
);
define_id!(
    /// A namespace or a topic.
    pub GroupId
);
define_id!(
    /// A pod's name. A unit moves when this changes.
    pub OwnerId
);

/// Turns what happens to units into a run's [`Scores`].
pub struct Ledger {
    outage_gap: Span,
    units: Table<UnitId, Unit>,
    groups: Table<GroupId, (Arc<str>, Tally)>,
    total: Tally,
    scores: Scores,
    last_activity: Time,
    timeline: Option<Timeline>,
}

#[derive(Clone)]
struct Unit {
    group: GroupId,
    weight: Weight,
    owner: Option<OwnerId>,
    moves: u32,
    cause: Cause,
    /// Of the open window, or else of the last one.
    trigger: Trigger,
    /// While a window is open, the start of its current segment; else when the last one closed.
    since: Time,
    window_opened: Time,
    /// Where the latest outage began, which may be several windows ago.
    outage_began: Option<Time>,
}

impl Ledger {
    /// Empty books. A unit's windows closer than `outage_gap` count as one outage.
    pub fn new(outage_gap: Span, keep_timeline: bool) -> Self {
        Self {
            outage_gap,
            units: Table::default(),
            groups: Table::default(),
            total: Tally::new(),
            scores: Scores::default(),
            last_activity: Time::ZERO,
            timeline: keep_timeline.then(|| Timeline { outage_gap, ..Timeline::default() }),
        }
    }

    /// Adds a namespace or topic.
    pub fn add_group(&mut self, name: Arc<str>) -> GroupId {
        self.groups.push((name, Tally::new()))
    }

    /// Adds a unit that is served, and that receives `rate` messages a second.
    pub fn add_unit(
        &mut self,
        now: Time,
        group: GroupId,
        rate: f64,
        owner: Option<OwnerId>,
        name: impl FnOnce() -> String,
    ) -> UnitId {
        let weight = Weight { rate, unserved: 0.0 };
        let unit = self.units.push(Unit {
            group,
            weight,
            owner,
            moves: 0,
            cause: Cause::Handoff,
            trigger: Trigger::Shutdown,
            since: now,
            window_opened: now,
            outage_began: None,
        });
        self.each_tally(group, |tally| tally.replace(now, None, Some(weight)));
        if let Some(timeline) = &mut self.timeline {
            timeline.units.push(timeline::Unit {
                name: name(),
                group,
                retired: None,
                scores: Vec::new(),
            });
            timeline.ownership.extend(owner.map(|owner| Ownership {
                at: now,
                unit,
                owner,
                reason: None,
            }));
        }
        unit
    }

    /// Adds a part of `parent`, which inherits its owner and its moves.
    pub fn add_part(
        &mut self,
        now: Time,
        parent: UnitId,
        rate: f64,
        name: impl FnOnce() -> String,
    ) -> UnitId {
        let Unit { group, owner, moves, .. } = self.units[parent];
        let part = self.add_unit(now, group, rate, owner, name);
        self.units[part].moves = moves;
        part
    }

    /// Removes a unit whose parts have taken its place.
    pub fn retire(&mut self, now: Time, unit: UnitId) {
        self.close(now, unit);
        let Unit { group, weight, .. } = self.units[unit];
        self.each_tally(group, |tally| tally.replace(now, Some(weight), None));
        if let Some(timeline) = &mut self.timeline {
            timeline.units[unit].retired = Some(now);
        }
    }

    /// The unit receives `rate` messages a second from now on.
    pub fn set_rate(&mut self, now: Time, unit: UnitId, rate: f64) {
        let Unit { group, weight: old, .. } = self.units[unit];
        let new = Weight { rate, ..old };
        self.units[unit].weight = new;
        self.each_tally(group, |tally| tally.replace(now, Some(old), Some(new)));
    }

    /// All of the unit's clients are cut off. An open window keeps its own trigger.
    pub fn open(&mut self, now: Time, unit: UnitId, trigger: Trigger, cause: Cause) {
        if self.is_down(unit) {
            return self.update(now, unit, 1.0, cause);
        }
        let row = &mut self.units[unit];
        let continues = row.outage_began.is_some() && now - row.since < self.outage_gap;
        (row.trigger, row.cause, row.since, row.window_opened) = (trigger, cause, now, now);
        if !continues {
            row.outage_began = Some(now);
            self.add_for(unit, Metric::Outages, 1.0);
        }
        self.last_activity = now;
        self.set_unserved(now, unit, 1.0);
    }

    /// The first thing missing is now `cause`. It does nothing to a unit that is served.
    #[inline]
    pub fn explain(&mut self, now: Time, unit: UnitId, cause: Cause) {
        self.update(now, unit, self.units[unit].weight.unserved, cause);
    }

    /// The unit's current wait turns out to have had `cause` all along.
    pub fn explain_in_hindsight(&mut self, unit: UnitId, cause: Cause) {
        self.units[unit].cause = cause;
    }

    /// As [`explain`](Self::explain), with the share of clients still `unserved`, above zero.
    #[inline]
    pub fn update(&mut self, now: Time, unit: UnitId, unserved: f64, cause: Cause) {
        let Unit { weight, cause: old_cause, .. } = self.units[unit];
        if !self.is_down(unit) || (weight.unserved == unserved && old_cause == cause) {
            return;
        }
        debug_assert!(unserved > 0.0 && unserved <= 1.0);
        self.end_segment(now, unit);
        self.units[unit].cause = cause;
        if weight.unserved != unserved {
            self.set_unserved(now, unit, unserved);
        }
    }

    /// Every client is served again. Returns the length of the window, if one was open.
    pub fn close(&mut self, now: Time, unit: UnitId) -> Option<Span> {
        if !self.is_down(unit) {
            return None;
        }
        self.end_segment(now, unit);
        let Unit { weight, window_opened, outage_began, .. } = self.units[unit];
        self.set_unserved(now, unit, 0.0);
        let outage = now - outage_began.unwrap_or(window_opened);
        self.raise_for(unit, Metric::MaxOutageSeconds, outage.as_secs_f64());
        if weight.rate > 0.0 {
            self.raise_for(unit, Metric::MaxDelaySeconds, (now - window_opened).as_secs_f64());
        }
        self.last_activity = now;
        Some(now - window_opened)
    }

    /// `owner` serves the unit. Returns whether that is a move, which counts under `reason`.
    pub fn serve(&mut self, now: Time, unit: UnitId, owner: OwnerId, reason: Trigger) -> bool {
        let row = &mut self.units[unit];
        let previous = row.owner.replace(owner);
        if previous == Some(owner) {
            return false;
        }
        if previous.is_some() {
            row.moves += 1;
            let moves = f64::from(row.moves);
            self.add_for(unit, Metric::Moves, 1.0);
            self.raise_for(unit, Metric::MaxMovesPerUnit, moves);
            self.scores.move_reasons[reason as usize] += 1;
            self.last_activity = now;
        }
        if let Some(timeline) = &mut self.timeline {
            let reason = previous.map(|_| reason);
            timeline.ownership.push(Ownership { at: now, unit, owner, reason });
        }
        previous.is_some()
    }

    /// Whether the unit has an open window.
    #[inline]
    pub fn is_down(&self, unit: UnitId) -> bool {
        self.units[unit].weight.unserved > 0.0
    }

    /// What opened the unit's latest window.
    pub fn trigger(&self, unit: UnitId) -> Trigger {
        self.units[unit].trigger
    }

    /// How many units have an open window.
    pub fn units_down(&self) -> u32 {
        self.total.open_windows()
    }

    /// When a window last opened or closed, or a unit last moved.
    pub fn last_activity(&self) -> Time {
        self.last_activity
    }

    /// Adds to a metric of the whole cluster. Adding zero says that the metric applies.
    #[inline]
    pub fn add(&mut self, metric: Metric, amount: f64) {
        self.total.metrics.add(metric, amount);
    }

    /// Raises a metric of the whole cluster to at least `value`.
    #[inline]
    pub fn raise(&mut self, metric: Metric, value: f64) {
        self.total.metrics.raise(metric, value);
    }

    /// Adds to a metric of `group` and of the whole cluster.
    #[inline]
    pub fn add_in(&mut self, group: GroupId, metric: Metric, amount: f64) {
        self.each_tally(group, |tally| tally.metrics.add(metric, amount));
    }

    /// Raises a metric of `group` and of the whole cluster.
    #[inline]
    pub fn raise_in(&mut self, group: GroupId, metric: Metric, value: f64) {
        self.each_tally(group, |tally| tally.metrics.raise(metric, value));
    }

    /// Adds to a metric of the unit's group and of the whole cluster.
    #[inline]
    pub fn add_for(&mut self, unit: UnitId, metric: Metric, amount: f64) {
        self.add_in(self.units[unit].group, metric, amount);
    }

    /// Raises a metric of the unit's group and of the whole cluster.
    #[inline]
    pub fn raise_for(&mut self, unit: UnitId, metric: Metric, value: f64) {
        self.raise_in(self.units[unit].group, metric, value);
    }

    /// A metric of the whole cluster so far.
    pub fn metric(&self, metric: Metric) -> f64 {
        self.total.metrics.get(metric).unwrap_or(0.0)
    }

    /// The causes, triggers and move reasons so far. Open segments are not yet in them.
    pub fn breakdown(&self) -> &Scores {
        &self.scores
    }

    /// The timeline, if this run keeps one.
    #[inline]
    pub fn timeline(&mut self) -> Option<&mut Timeline> {
        self.timeline.as_mut()
    }

    /// Writes a note on the timeline. Without one, `text` is never called.
    #[inline]
    pub fn note(&mut self, now: Time, subject: Subject, text: impl FnOnce() -> String) {
        if let Some(timeline) = &mut self.timeline {
            timeline.notes.push(Note { at: now, subject, text: text() });
        }
    }

    /// Adds a point to a series of the timeline, if there is one.
    #[inline]
    pub fn sample(&mut self, at: Time, series: Series, subject: Subject, value: f64) {
        if let Some(timeline) = &mut self.timeline {
            timeline.samples.push(Sample { at, series, subject, value });
        }
    }

    /// Ends every open window, as the run ends.
    pub fn close_all(&mut self, now: Time) {
        for unit in self.units.ids() {
            self.close(now, unit);
        }
    }

    /// Closes the books.
    pub fn finish(mut self, now: Time) -> (Scores, Option<Timeline>) {
        self.close_all(now);
        let group_scores = |(name, tally): &(Arc<str>, Tally)| GroupScores {
            name: name.clone(),
            metrics: tally.metrics.clone(),
        };
        self.scores.groups = self.groups.rows().iter().map(group_scores).collect();
        self.scores.metrics = self.total.metrics;
        (self.scores, self.timeline.map(|timeline| Timeline { end: now, ..timeline }))
    }

    #[inline]
    fn end_segment(&mut self, now: Time, unit: UnitId) {
        let Unit { since, weight: Weight { unserved, .. }, cause, trigger, .. } = self.units[unit];
        if now == since {
            return;
        }
        self.units[unit].since = now;
        let seconds = (now - since).as_secs_f64() * unserved;
        self.scores.causes[cause as usize] += seconds;
        self.scores.triggers[trigger as usize] += seconds;
        if let Some(timeline) = &mut self.timeline {
            timeline.segments.push(Segment {
                unit,
                from: since,
                to: now,
                unserved,
                cause,
                trigger,
            });
        }
    }

    #[inline]
    fn set_unserved(&mut self, now: Time, unit: UnitId, unserved: f64) {
        let Unit { group, weight: old, .. } = self.units[unit];
        self.units[unit].weight.unserved = unserved;
        self.each_tally(group, |tally| tally.set_unserved(now, old, unserved));
    }

    #[inline]
    fn each_tally(&mut self, group: GroupId, mut change: impl FnMut(&mut Tally)) {
        change(&mut self.groups[group].1);
        change(&mut self.total);
    }
}
