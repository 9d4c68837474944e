//! The lag of a set of partitions, which is linear between changes.

use rollcast_engine::Time;

#[derive(Clone, Default)]
pub(super) struct Meter {
    since: Time,
    lag: f64,
    slope: f64,
    peak: f64,
    /// Both ends of each linear piece, if they are wanted.
    trace: Option<Vec<(Time, f64)>>,
}

impl Meter {
    pub(super) fn traced() -> Self {
        Self { trace: Some(Vec::new()), ..Self::default() }
    }

    /// The lag jumps by `jump`, and from now on grows faster by `slope` records a second.
    #[inline]
    pub(super) fn change(&mut self, now: Time, jump: f64, slope: f64) {
        if now > self.since {
            self.advance(now);
        }
        self.lag += jump;
        self.slope += slope;
    }

    /// Only what lasts counts for the peak, and not the steps within one instant.
    #[inline(never)]
    fn advance(&mut self, now: Time) {
        let before = self.lag;
        self.lag += self.slope * (now - self.since).as_secs_f64();
        self.peak = self.peak.max(before).max(self.lag);
        if let Some(trace) = &mut self.trace {
            trace.extend([(self.since, before.max(0.0)), (now, self.lag.max(0.0))]);
        }
        self.since = now;
    }

    pub(super) fn lag(&self) -> f64 {
        self.lag
    }

    pub(super) fn peak(&self) -> f64 {
        self.peak
    }

    pub(super) fn trace(&self) -> &[(Time, f64)] {
        self.trace.as_deref().unwrap_or_default()
    }
}
