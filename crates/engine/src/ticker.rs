use crate::time::{Span, Time};

/// A periodic activity that costs nothing until someone asks when it ticks.
///
/// ```
/// use rollcast_engine::{Span, Ticker, Time};
///
/// let heartbeat = Ticker::new(Time::from_secs(1), Span::from_secs(3));
/// assert_eq!(heartbeat.last_at_or_before(Time::from_secs(9)), Time::from_secs(7));
/// assert_eq!(heartbeat.next_after(Time::from_secs(7)), Time::from_secs(10));
/// assert_eq!(heartbeat.next_at_or_after(Time::from_secs(7)), Time::from_secs(7));
/// assert_eq!(heartbeat.last_at_or_before(Time::ZERO), Time::from_secs(-2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticker {
    anchor: Time,
    period: Span,
}

impl Ticker {
    /// Ticks at `anchor` and at every whole `period` before and after it.
    pub fn new(anchor: Time, period: Span) -> Self {
        Self { anchor, period: period.max(Span::TICK) }
    }

    /// The time between ticks.
    pub fn period(self) -> Span {
        self.period
    }

    /// The latest tick that is not after `time`.
    #[inline]
    pub fn last_at_or_before(self, time: Time) -> Time {
        let offset = time.as_micros().saturating_sub(self.anchor.as_micros());
        time - Span::from_micros(offset.rem_euclid(self.period.as_micros() as i64) as u64)
    }

    /// The first tick after `time`.
    #[inline]
    pub fn next_after(self, time: Time) -> Time {
        self.last_at_or_before(time) + self.period
    }

    /// The first tick that is not before `time`.
    #[inline]
    pub fn next_at_or_after(self, time: Time) -> Time {
        self.next_after(time - Span::TICK)
    }
}
