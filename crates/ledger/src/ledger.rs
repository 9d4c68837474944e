use std::sync::Arc;

use rollcast_engine::{Span, Table, Time};

use crate::harms::{Harm, Why};
use crate::ids::{GroupId, OwnerId, QueueId, UnitId};
use crate::integrals::{Integrals, Weight};
use crate::metric::Metric;
use crate::queue::Queue;
use crate::reasons::{Cause, Trigger};
use crate::scores::{GroupScores, Scores};
use crate::timeline::{self, Note, Ownership, Sample, Series, Subject, Timeline};
use crate::unit::Unit;

/// Turns what happens to units into a run's [`Scores`].
pub struct Ledger {
    pub(crate) outage_gap: Span,
    pub(crate) units: Table<UnitId, Unit>,
    pub(crate) queues: Table<QueueId, Queue>,
    pub(crate) groups: Table<GroupId, (Arc<str>, Integrals)>,
    pub(crate) total: Integrals,
    pub(crate) scores: Scores,
    pub(crate) last_activity: Time,
    pub(crate) timeline: Option<Timeline>,
}

impl Ledger {
    /// Empty books. A unit's windows closer than `outage_gap` count as one outage.
    pub fn new(outage_gap: Span, keep_timeline: bool) -> Self {
        Self {
            outage_gap,
            units: Table::default(),
            queues: Table::default(),
            groups: Table::default(),
            total: Integrals::default(),
            scores: Scores::default(),
            last_activity: Time::ZERO,
            timeline: keep_timeline.then(|| Timeline { outage_gap, ..Timeline::default() }),
        }
    }

    /// Makes room for so many units, each with a queue of sends if they `have_queues`.
    pub fn expect_units(&mut self, units: usize, have_queues: bool) {
        self.units.reserve(units);
        self.queues.reserve(if have_queues { units } else { 0 });
    }

    /// Adds a namespace or topic.
    pub fn add_group(&mut self, name: Arc<str>) -> GroupId {
        self.groups.push((name, Integrals::default()))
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
        let weight = Weight { rate, unserved: 0.0, shortfall: 0.0 };
        let unit = self.units.push(Unit::new(now, group, weight, owner));
        self.for_group_and_total(group, |totals| totals.replace(now, None, Some(weight)));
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
        self.shortfall(now, unit, 0.0, Cause::Overload);
        self.free_queues_of(now, unit);
        let Unit { group, weight, .. } = self.units[unit];
        self.for_group_and_total(group, |totals| totals.replace(now, Some(weight), None));
        if let Some(timeline) = &mut self.timeline {
            timeline.units[unit].retired = Some(now);
        }
    }

    /// The unit receives `rate` messages a second from now on.
    pub fn set_rate(&mut self, now: Time, unit: UnitId, rate: f64) {
        self.accrue(now, unit);
        let Unit { group, weight: old, .. } = self.units[unit];
        let new = Weight { rate, ..old };
        self.units[unit].weight = new;
        self.for_group_and_total(group, |totals| totals.replace(now, Some(old), Some(new)));
    }

    /// Counts failed sends, duplicates or lost messages of a unit.
    #[inline]
    pub fn count(&mut self, unit: UnitId, harm: Harm, amount: f64, why: impl Into<Why>) {
        self.count_in(self.units[unit].group, harm, amount, why);
    }

    /// As [`count`](Self::count), for a whole namespace or topic. Counting zero says that the
    /// harm applies.
    #[inline]
    pub fn count_in(&mut self, group: GroupId, harm: Harm, amount: f64, why: impl Into<Why>) {
        debug_assert!(harm != Harm::Downtime && amount >= 0.0, "{amount} of {harm:?}");
        self.add_in(group, harm.metric(), amount);
        self.scores.harms.add(harm, why.into(), amount);
    }

    /// `owner` serves the unit. Returns whether that is a move, which counts under `reason`.
    #[inline]
    pub fn serve(&mut self, now: Time, unit: UnitId, owner: OwnerId, reason: Trigger) -> bool {
        let row = &mut self.units[unit];
        let previous = row.owner.replace(owner);
        if previous == Some(owner) {
            return false;
        }
        if previous.is_some() {
            row.moves += 1;
            let counts = &mut self.groups[row.group].1.counts;
            (counts.moves, counts.most_moves) =
                (counts.moves + 1, counts.most_moves.max(row.moves));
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
    pub(crate) fn is_down(&self, unit: UnitId) -> bool {
        self.units[unit].weight.unserved > 0.0
    }

    /// How many units have an open window.
    pub fn units_down(&self) -> u32 {
        self.total.open_windows()
    }

    /// When a unit last moved or recovered, or a queue ran empty. `None` while some traffic is
    /// not served, or some sends are queued.
    pub fn calm_since(&mut self, now: Time) -> Option<Time> {
        (self.total.harmed() == 0 && self.advance_queues(now)).then_some(self.last_activity)
    }

    /// Whether some traffic goes unserved now.
    pub fn is_short(&self) -> bool {
        self.total.harmed() > 0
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
        self.for_group_and_total(group, |totals| totals.metrics.add(metric, amount));
    }

    /// Raises a metric of `group` and of the whole cluster.
    #[inline]
    pub fn raise_in(&mut self, group: GroupId, metric: Metric, value: f64) {
        self.for_group_and_total(group, |totals| totals.metrics.raise(metric, value));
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

    /// Ends every open window and shortfall, as the run ends.
    pub fn close_all(&mut self, now: Time) {
        self.advance_queues(now);
        if self.total.harmed() == 0 {
            return;
        }
        for unit in self.units.ids() {
            self.close(now, unit);
            self.shortfall(now, unit, 0.0, Cause::Overload);
        }
    }

    /// Closes the books.
    pub fn finish(mut self, now: Time) -> (Scores, Option<Timeline>) {
        self.close_all(now);
        let group_scores = |(name, totals): &(Arc<str>, Integrals)| GroupScores {
            name: name.clone(),
            metrics: totals.to_metrics(),
        };
        self.scores.groups = self.groups.rows().iter().map(group_scores).collect();
        self.groups.rows().iter().for_each(|(_, totals)| self.total.counts.merge(totals.counts));
        self.scores.metrics = self.total.to_metrics();
        (self.scores, self.timeline.map(|timeline| Timeline { end: now, ..timeline }))
    }

    #[inline]
    pub(crate) fn for_group_and_total(
        &mut self,
        group: GroupId,
        mut change: impl FnMut(&mut Integrals),
    ) {
        change(&mut self.groups[group].1);
        change(&mut self.total);
    }
}
