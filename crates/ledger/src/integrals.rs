use rollcast_engine::{Span, Time};

use crate::metric::Metric;
use crate::scores::Metrics;

/// Running integrals over a set of units: the whole cluster, or one group.
#[derive(Default)]
pub(crate) struct Integrals {
    /// What the model has posted by name.
    pub(crate) metrics: Metrics,
    /// The whole cluster's are those of its groups, so they are added up only at the end.
    pub(crate) counts: Counts,
    downtime_seconds: f64,
    unavailable_seconds: f64,
    delayed_messages: f64,
    peak_unavailable: f64,
    /// The most windows that were open since the number of units last changed.
    peak_windows: u32,
    since: Time,
    units: u32,
    /// Counted, because a sum of floats does not return to exactly zero.
    units_with_traffic: u32,
    rate: f64,
    open_windows: u32,
    /// The units with an open window or a shortfall.
    harmed: u32,
    unserved_units: f64,
    unserved_rate: f64,
    delayed_rate: f64,
    /// As it stood at `clock_set`, when the traffic or the units last changed.
    clock: Clock,
    clock_set: Time,
    /// Its latest reading, since a rebalance asks for the same one for every partition.
    reading: (Time, Clock),
}

/// What happened to some units, window by window and move by move.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) outages: u64,
    pub(crate) longest_outage: Span,
    /// Of the units that have traffic.
    pub(crate) longest_window: Span,
    /// Of a message in a queue of sends, in seconds.
    pub(crate) longest_wait: f64,
    pub(crate) moves: u64,
    pub(crate) most_moves: u32,
}

impl Counts {
    pub(crate) fn merge(&mut self, other: Self) {
        self.outages += other.outages;
        self.longest_outage = self.longest_outage.max(other.longest_outage);
        self.longest_window = self.longest_window.max(other.longest_window);
        self.longest_wait = self.longest_wait.max(other.longest_wait);
        self.moves += other.moves;
        self.most_moves = self.most_moves.max(other.most_moves);
    }
}

/// Time, weighted so that the downtime of one unit can be read off without the others.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    /// The integral of one over the rate.
    per_message: f64,
    /// The integral of one over the number of units, while there is no traffic at all.
    per_unit: f64,
}

impl Clock {
    /// The downtime of a unit with `rate` that has been wholly unserved since `earlier`.
    #[inline]
    pub(crate) fn downtime_since(self, earlier: Self, rate: f64) -> f64 {
        rate * (self.per_message - earlier.per_message) + (self.per_unit - earlier.per_unit)
    }
}

/// What one unit adds to the integrals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    pub(crate) rate: f64,
    /// The share of its clients that is cut off.
    pub(crate) unserved: f64,
    /// The share of the others' traffic that is not served either.
    pub(crate) shortfall: f64,
}

impl Weight {
    /// The share of its traffic that clients offer in vain, although they are not cut off.
    #[inline]
    pub(crate) fn held_up(self) -> f64 {
        (1.0 - self.unserved) * self.shortfall
    }

    #[inline]
    pub(crate) fn is_harmed(self) -> bool {
        self.unserved > 0.0 || self.shortfall > 0.0
    }
}

impl Integrals {
    pub(crate) fn to_metrics(&self) -> Metrics {
        let (mut metrics, counts) = (self.metrics.clone(), self.counts);
        for (metric, sum) in [
            (Metric::DowntimeSeconds, self.downtime_seconds),
            (Metric::UnavailableSeconds, self.unavailable_seconds),
            (Metric::DelayedMessages, self.delayed_messages),
            (Metric::Outages, counts.outages as f64),
            (Metric::Moves, counts.moves as f64),
        ] {
            metrics.add(metric, sum);
        }
        for (metric, peak) in [
            (Metric::MaxOutageSeconds, counts.longest_outage.as_secs_f64()),
            (Metric::MaxDelaySeconds, counts.longest_window.as_secs_f64().max(counts.longest_wait)),
            (Metric::PeakUnavailableFraction, self.peak_unavailable),
            (Metric::MaxMovesPerUnit, counts.most_moves.into()),
        ] {
            metrics.raise(metric, peak);
        }
        metrics
    }

    pub(crate) fn open_windows(&self) -> u32 {
        self.open_windows
    }

    pub(crate) fn harmed(&self) -> u32 {
        self.harmed
    }

    #[inline]
    pub(crate) fn clock(&mut self, now: Time) -> Clock {
        if self.reading.0 != now {
            self.reading = (now, self.read_clock(now));
        }
        self.reading.1
    }

    #[inline]
    fn read_clock(&self, now: Time) -> Clock {
        let (seconds, mut clock) = ((now - self.clock_set).as_secs_f64(), self.clock);
        if self.units_with_traffic > 0 {
            clock.per_message += seconds / self.rate;
        } else {
            clock.per_unit += seconds / f64::from(self.units.max(1));
        }
        clock
    }

    /// Swaps one unit's weight for another. `None` is a unit that does not exist.
    pub(crate) fn replace(&mut self, now: Time, old: Option<Weight>, new: Option<Weight>) {
        self.advance(now);
        if now > self.clock_set {
            // Only a harmed unit holds a reading, and a small one keeps its precision.
            self.clock = if self.harmed > 0 { self.read_clock(now) } else { Clock::default() };
            self.clock_set = now;
        }
        (self.reading, self.peak_windows) = ((now, self.clock), 0);
        let rate = |weight: Option<Weight>| weight.map_or(0.0, |weight| weight.rate);
        let has_traffic = |weight| u32::from(rate(weight) > 0.0);
        self.rate += rate(new) - rate(old);
        self.units = self.units + u32::from(new.is_some()) - u32::from(old.is_some());
        self.units_with_traffic = self.units_with_traffic + has_traffic(new) - has_traffic(old);
        if self.units_with_traffic == 0 {
            self.rate = 0.0;
        }
        self.swap_window(old.unwrap_or_default(), new.unwrap_or_default());
    }

    /// Changes only how much of one unit's traffic is unserved.
    #[inline]
    pub(crate) fn set_unserved(&mut self, now: Time, old: Weight, new: Weight) {
        self.advance(now);
        self.swap_window(old, new);
    }

    /// Changes only the share of clients that is cut off, of a unit with `rate` and no shortfall.
    #[inline]
    pub(crate) fn shift(&mut self, now: Time, rate: f64, share: f64) {
        self.advance(now);
        self.unserved_units += share;
        self.unserved_rate += share * rate;
    }

    /// The commonest change: so many healthy `units`, with `rate` in all, are wholly cut off.
    #[inline]
    pub(crate) fn cut_off(&mut self, now: Time, units: u32, rate: f64) {
        self.advance(now);
        if self.harmed == 0 {
            self.unserved_rate = 0.0;
        }
        (self.harmed, self.open_windows) = (self.harmed + units, self.open_windows + units);
        self.unserved_units += f64::from(units);
        self.unserved_rate += rate;
        self.delayed_rate += rate;
    }

    /// Undoes `cut_off`, for units that each had this `share` of their clients still to come back.
    #[inline]
    pub(crate) fn restore(&mut self, now: Time, units: u32, rate: f64, share: f64) {
        self.advance(now);
        (self.harmed, self.open_windows) = (self.harmed - units, self.open_windows - units);
        self.unserved_rate = if self.harmed == 0 { 0.0 } else { self.unserved_rate - share * rate };
        (self.unserved_units, self.delayed_rate) = match self.open_windows {
            0 => (0.0, 0.0),
            _ => (self.unserved_units - share * f64::from(units), self.delayed_rate - rate),
        };
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        if now > self.since && self.harmed > 0 {
            self.integrate((now - self.since).as_secs_f64());
        }
        self.since = now;
    }

    #[inline]
    fn integrate(&mut self, seconds: f64) {
        // With no traffic at all, every unit weighs the same.
        let unserved_share = if self.units_with_traffic > 0 {
            self.unserved_rate / self.rate
        } else {
            self.unserved_units / f64::from(self.units)
        };
        self.downtime_seconds += seconds * unserved_share.clamp(0.0, 1.0);
        self.unavailable_seconds += seconds * self.unserved_units;
        self.delayed_messages += seconds * self.delayed_rate.max(0.0);
        if self.open_windows > self.peak_windows {
            self.peak_windows = self.open_windows;
            let share = f64::from(self.open_windows) / f64::from(self.units);
            self.peak_unavailable = self.peak_unavailable.max(share);
        }
    }

    #[inline]
    fn swap_window(&mut self, old: Weight, new: Weight) {
        self.count_window(old, -1);
        if self.harmed == 0 {
            self.unserved_rate = 0.0;
        }
        self.count_window(new, 1);
    }

    #[inline]
    fn count_window(&mut self, weight: Weight, sign: i32) {
        if weight.shortfall > 0.0 {
            self.unserved_rate += f64::from(sign) * weight.held_up() * weight.rate;
        }
        if weight.is_harmed() {
            self.harmed = self.harmed.wrapping_add_signed(sign);
        }
        if weight.unserved > 0.0 {
            self.open_windows = self.open_windows.wrapping_add_signed(sign);
            if self.open_windows == 0 {
                (self.unserved_units, self.delayed_rate) = (0.0, 0.0);
                self.unserved_rate -= weight.unserved * weight.rate;
                return;
            }
            let sign = f64::from(sign);
            self.unserved_units += sign * weight.unserved;
            self.unserved_rate += sign * weight.unserved * weight.rate;
            self.delayed_rate += sign * weight.rate;
        }
    }
}
