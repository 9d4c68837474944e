//! Traffic that is not served: in a window, where clients are cut off, or in a shortfall.

use rollcast_engine::{Span, Time};

use crate::harms::Why;
use crate::ids::{OwnerId, UnitId};
use crate::integrals::Weight;
use crate::ledger::Ledger;
use crate::reasons::Trigger;
use crate::timeline::Shortfall;
use crate::unit::Unit;

impl Ledger {
    /// All of the unit's clients are cut off. An open window keeps its own trigger.
    #[inline]
    pub fn open(&mut self, now: Time, unit: UnitId, trigger: Trigger, why: impl Into<Why>) {
        if self.is_down(unit) {
            return self.update(now, unit, 1.0, why);
        }
        self.book_failed_sends(now, unit);
        self.accrue(now, unit);
        let row = &mut self.units[unit];
        let begins = row.open_window(now, trigger, why.into(), self.outage_gap);
        let Unit { group, weight, .. } = *row;
        self.groups[group].1.counts.outages += u64::from(begins);
        self.last_activity = now;
        if weight.shortfall > 0.0 {
            return self.set_unserved(now, unit, 1.0);
        }
        row.weight.unserved = 1.0;
        self.for_group_and_total(group, |totals| totals.cut_off(now, 1, weight.rate));
    }

    /// As [`open`](Self::open) for each of `units`, but faster where neighbours share a group.
    pub fn open_each(&mut self, now: Time, mut units: &[UnitId], trigger: Trigger, why: Why) {
        let clock = self.total.clock(now);
        while let Some(&first) = units.first() {
            let (group, mut count, mut rate, mut outages) = (self.units[first].group, 0, 0.0, 0);
            for &unit in units {
                let row = &mut self.units[unit];
                if row.group != group || row.weight.is_harmed() || now >= row.sends_safe_until {
                    break;
                }
                outages += u64::from(row.open_window(now, trigger, why, self.outage_gap));
                (row.blamed_until, row.weight.unserved) = (clock, 1.0);
                (count, rate) = (count + 1, rate + row.weight.rate);
            }
            if count == 0 {
                self.open(now, first, trigger, why);
            } else {
                self.groups[group].1.counts.outages += outages;
                self.for_group_and_total(group, |totals| totals.cut_off(now, count, rate));
                self.last_activity = now;
            }
            units = &units[count.max(1) as usize..];
        }
    }

    /// The first thing missing is now `why`. It does nothing to a unit that is served.
    #[inline]
    pub fn explain(&mut self, now: Time, unit: UnitId, why: impl Into<Why>) {
        self.update(now, unit, self.units[unit].weight.unserved, why);
    }

    /// The unit's current wait turns out to have had this cause all along.
    pub fn explain_in_hindsight(&mut self, unit: UnitId, why: impl Into<Why>) {
        self.units[unit].window_why = why.into();
    }

    /// As [`explain`](Self::explain), with the share of clients still `unserved`, above zero.
    #[inline]
    pub fn update(&mut self, now: Time, unit: UnitId, unserved: f64, why: impl Into<Why>) {
        let (why, row) = (why.into(), &self.units[unit]);
        if self.is_down(unit) && (row.weight.unserved != unserved || row.window_why != why) {
            self.change_window(now, unit, unserved, why);
        }
    }

    /// Every client is served again. Returns the length of the window, if one was open.
    pub fn close(&mut self, now: Time, unit: UnitId) -> Option<Span> {
        if !self.is_down(unit) {
            return None;
        }
        self.end_segment(now, unit);
        let row = &mut self.units[unit];
        let Unit { group, weight, .. } = *row;
        let length = row.count_window(now, &mut self.groups[group].1.counts);
        if weight.shortfall == 0.0 {
            row.weight.unserved = 0.0;
            self.for_group_and_total(group, |totals| {
                totals.restore(now, 1, weight.rate, weight.unserved)
            });
        } else {
            self.set_unserved(now, unit, 0.0);
        }
        self.last_activity = now;
        Some(length)
    }

    /// As [`close`](Self::close) and [`serve`](Self::serve) for each of `units`, with the reason
    /// for its move, but faster where neighbours share a group.
    pub fn hand_each(&mut self, now: Time, mut units: &[(UnitId, Trigger)], owner: OwnerId) {
        let clock = self.total.clock(now);
        while let Some(&(first, reason)) = units.first() {
            let (group, mut count, mut rate) = (self.units[first].group, 0, 0.0);
            for &(unit, reason) in units {
                let row = &mut self.units[unit];
                let is_plain = row.weight.unserved == 1.0 && row.weight.shortfall == 0.0;
                if row.group != group || !is_plain || now >= row.sends_safe_until {
                    break;
                }
                if now != row.since {
                    row.end_segment(unit, (now, clock), &mut self.scores, self.timeline.as_mut());
                }
                row.count_window(now, &mut self.groups[group].1.counts);
                (row.weight.unserved, count, rate) = (0.0, count + 1, rate + row.weight.rate);
                self.serve(now, unit, owner, reason);
            }
            if count == 0 {
                self.close(now, first);
                self.serve(now, first, owner, reason);
            } else {
                self.for_group_and_total(group, |totals| totals.restore(now, count, rate, 1.0));
                self.last_activity = now;
            }
            units = &units[count.max(1) as usize..];
        }
    }

    /// From now on this `share` of the unit's traffic is not served, although its clients are
    /// attached: its pod is overloaded, or its consumer has stalled. It counts as downtime, and
    /// opens no window. A share of 0 ends it.
    #[inline]
    pub fn shortfall(&mut self, now: Time, unit: UnitId, share: f64, why: impl Into<Why>) {
        debug_assert!((0.0..=1.0).contains(&share), "a shortfall of {share}");
        let (why, row) = (why.into(), &self.units[unit]);
        if row.weight.shortfall != share || (share > 0.0 && row.shortfall_why != why) {
            self.change_shortfall(now, unit, share, why);
        }
    }

    fn change_window(&mut self, now: Time, unit: UnitId, unserved: f64, why: Why) {
        debug_assert!(unserved > 0.0 && unserved <= 1.0);
        self.end_segment(now, unit);
        let row = &mut self.units[unit];
        row.window_why = why;
        let Unit { group, weight: old, .. } = *row;
        if old.unserved == unserved {
            return;
        }
        if old.shortfall > 0.0 {
            return self.set_unserved(now, unit, unserved);
        }
        row.weight.unserved = unserved;
        self.for_group_and_total(group, |totals| {
            totals.shift(now, old.rate, unserved - old.unserved)
        });
    }

    #[inline(always)]
    fn end_segment(&mut self, now: Time, unit: UnitId) {
        if now != self.units[unit].since {
            self.book_failed_sends(now, unit);
            let reading = (now, self.total.clock(now));
            self.units[unit].end_segment(unit, reading, &mut self.scores, self.timeline.as_mut());
        }
    }

    #[cold]
    fn set_unserved(&mut self, now: Time, unit: UnitId, unserved: f64) {
        let Unit { group, weight: old, .. } = self.units[unit];
        self.units[unit].weight.unserved = unserved;
        self.for_group_and_total(group, |totals| {
            totals.set_unserved(now, old, Weight { unserved, ..old })
        });
    }

    fn change_shortfall(&mut self, now: Time, unit: UnitId, shortfall: f64, why: Why) {
        self.book_failed_sends(now, unit);
        self.accrue(now, unit);
        let row = &mut self.units[unit];
        let (group, old, Why { tier, cause }) = (row.group, row.weight, row.shortfall_why);
        let from = std::mem::replace(&mut row.shortfall_since, now);
        (row.weight.shortfall, row.shortfall_why) = (shortfall, why);
        self.for_group_and_total(group, |totals| {
            totals.set_unserved(now, old, Weight { shortfall, ..old })
        });
        self.last_activity = now;
        if let Some(timeline) = self.timeline.as_mut().filter(|_| old.shortfall > 0.0 && from < now)
        {
            let share = old.shortfall;
            timeline.shortfalls.push(Shortfall { unit, from, to: now, share, cause, tier });
        }
    }

    #[inline]
    pub(crate) fn accrue(&mut self, now: Time, unit: UnitId) {
        self.units[unit].accrue(self.total.clock(now), &mut self.scores);
    }

    #[inline]
    fn book_failed_sends(&mut self, now: Time, unit: UnitId) {
        if now >= self.units[unit].sends_safe_until {
            self.advance_queues_of(now, unit);
        }
    }
}
