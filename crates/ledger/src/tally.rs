use rollcast_engine::Time;

use crate::{Metric, Metrics};

/// Running integrals over a set of units: the whole cluster, or one group.
pub(crate) struct Tally {
    pub(crate) metrics: Metrics,
    since: Time,
    units: u32,
    /// Counted, because a sum of floats does not return to exactly zero.
    units_with_traffic: u32,
    rate: f64,
    open_windows: u32,
    unserved_units: f64,
    unserved_rate: f64,
    delayed_rate: f64,
}

/// What one unit adds to a tally.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    pub(crate) rate: f64,
    pub(crate) unserved: f64,
}

impl Tally {
    pub(crate) fn new() -> Self {
        let mut metrics = Metrics::default();
        for metric in [
            Metric::DowntimeSeconds,
            Metric::UnavailableSeconds,
            Metric::MaxOutageSeconds,
            Metric::Outages,
            Metric::MaxDelaySeconds,
            Metric::DelayedMessages,
            Metric::PeakUnavailableFraction,
            Metric::Moves,
            Metric::MaxMovesPerUnit,
        ] {
            metrics.set(metric, 0.0);
        }
        Self {
            metrics,
            since: Time::ZERO,
            units: 0,
            units_with_traffic: 0,
            rate: 0.0,
            open_windows: 0,
            unserved_units: 0.0,
            unserved_rate: 0.0,
            delayed_rate: 0.0,
        }
    }

    pub(crate) fn open_windows(&self) -> u32 {
        self.open_windows
    }

    /// Swaps one unit's weight for another. `None` is a unit that does not exist.
    pub(crate) fn replace(&mut self, now: Time, old: Option<Weight>, new: Option<Weight>) {
        self.advance(now);
        let rate = |weight: Option<Weight>| weight.map_or(0.0, |weight| weight.rate);
        let has_traffic = |weight| u32::from(rate(weight) > 0.0);
        self.rate += rate(new) - rate(old);
        self.units = self.units + u32::from(new.is_some()) - u32::from(old.is_some());
        self.units_with_traffic = self.units_with_traffic + has_traffic(new) - has_traffic(old);
        self.swap_window(old.unwrap_or_default(), new.unwrap_or_default());
    }

    /// Changes only the share of one unit's clients that is unserved.
    #[inline]
    pub(crate) fn set_unserved(&mut self, now: Time, old: Weight, unserved: f64) {
        self.advance(now);
        self.swap_window(old, Weight { unserved, ..old });
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        if now > self.since && self.open_windows > 0 {
            self.integrate((now - self.since).as_secs_f64());
        }
        self.since = now;
    }

    fn integrate(&mut self, seconds: f64) {
        let units = f64::from(self.units);
        // With no traffic at all, every unit weighs the same.
        let unserved_share = if self.units_with_traffic > 0 {
            self.unserved_rate / self.rate
        } else {
            self.unserved_units / units
        };
        self.metrics.add(Metric::DowntimeSeconds, seconds * unserved_share.clamp(0.0, 1.0));
        self.metrics.add(Metric::UnavailableSeconds, seconds * self.unserved_units);
        self.metrics.add(Metric::DelayedMessages, seconds * self.delayed_rate.max(0.0));
        self.metrics.raise(Metric::PeakUnavailableFraction, f64::from(self.open_windows) / units);
    }

    #[inline]
    fn swap_window(&mut self, old: Weight, new: Weight) {
        self.count_window(old, -1);
        if self.open_windows == 0 {
            (self.unserved_units, self.unserved_rate, self.delayed_rate) = (0.0, 0.0, 0.0);
        }
        self.count_window(new, 1);
    }

    #[inline]
    fn count_window(&mut self, weight: Weight, sign: i32) {
        if weight.unserved > 0.0 {
            self.open_windows = self.open_windows.wrapping_add_signed(sign);
            let sign = f64::from(sign);
            self.unserved_units += sign * weight.unserved;
            self.unserved_rate += sign * weight.unserved * weight.rate;
            self.delayed_rate += sign * weight.rate;
        }
    }
}
