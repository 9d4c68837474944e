use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Visitor};

/// An instant, in microseconds from the start of the rollout. Earlier instants are negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

/// A length of virtual time, in microseconds. Arithmetic saturates, so it is never negative.
// It also fits an `i64`, which processors convert to and from floats far faster than a `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(u64);

impl Time {
    /// The start of the rollout.
    pub const ZERO: Self = Self(0);
    /// Later than anything that happens.
    pub const NEVER: Self = Self(i64::MAX);

    /// The instant `micros` after the start.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// The instant `secs` after the start.
    pub const fn from_secs(secs: i64) -> Self {
        Self(secs * 1_000_000)
    }

    /// Microseconds from the start.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// Seconds from the start.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl Span {
    /// No time.
    pub const ZERO: Self = Self(0);
    /// The smallest step of virtual time.
    pub const TICK: Self = Self(1);
    /// The longest duration that a scenario may state.
    pub const LONGEST: Self = Self::from_secs(366 * 24 * 3600);

    /// A span of whole microseconds.
    #[inline]
    pub const fn from_micros(micros: u64) -> Self {
        Self(if micros > i64::MAX as u64 { i64::MAX as u64 } else { micros })
    }

    /// A span of whole milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self::from_micros(millis.saturating_mul(1_000))
    }

    /// A span of whole seconds.
    pub const fn from_secs(secs: u64) -> Self {
        Self::from_micros(secs.saturating_mul(1_000_000))
    }

    /// The nearest span to `secs`. Negative numbers and NaN give zero.
    #[inline]
    pub fn from_secs_f64(secs: f64) -> Self {
        Self::nearest(secs * 1e6)
    }

    /// The length in microseconds.
    pub const fn as_micros(self) -> u64 {
        self.0
    }

    /// The length in seconds.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        self.0 as i64 as f64 / 1e6
    }

    /// This span times `factor`, to the nearest microsecond.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        Self::nearest(self.0 as i64 as f64 * factor)
    }

    /// This span without its fraction of a second.
    pub const fn whole_secs(self) -> Self {
        Self(self.0 - self.0 % 1_000_000)
    }

    #[inline]
    fn nearest(micros: f64) -> Self {
        Self(((micros + 0.5) as i64).max(0) as u64)
    }
}

impl Add<Span> for Time {
    type Output = Self;
    #[inline]
    fn add(self, span: Span) -> Self {
        self.0.checked_add(span.0 as i64).map_or(Self::NEVER, Self)
    }
}

impl AddAssign<Span> for Time {
    #[inline]
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl Sub<Span> for Time {
    type Output = Self;
    #[inline]
    fn sub(self, span: Span) -> Self {
        Self(self.0.checked_sub(span.0 as i64).unwrap_or(i64::MIN))
    }
}

/// The time from `earlier` to `self`, or zero if `earlier` is not earlier.
impl Sub for Time {
    type Output = Span;
    #[inline]
    fn sub(self, earlier: Self) -> Span {
        Span::from_micros(self.0.max(earlier.0).wrapping_sub(earlier.0) as u64)
    }
}

impl Add for Span {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::from_micros(self.0 + other.0)
    }
}

impl AddAssign for Span {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Span {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Span {
    type Output = Self;
    #[inline]
    fn mul(self, times: u64) -> Self {
        Self::from_micros(self.0.saturating_mul(times))
    }
}

impl Div<u64> for Span {
    type Output = Self;
    #[inline]
    fn div(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }
}

/// Exact, and as a scenario would spell it: `250ms`, `1.5s`, `2m`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("0s"),
            micros if micros.is_multiple_of(3_600_000_000) => {
                write!(f, "{}h", micros / 3_600_000_000)
            }
            micros if micros.is_multiple_of(60_000_000) => write!(f, "{}m", micros / 60_000_000),
            micros if micros >= 1_000_000 => write!(f, "{}s", self.as_secs_f64()),
            micros => write!(f, "{}ms", micros as f64 / 1e3),
        }
    }
}

impl From<Span> for std::time::Duration {
    fn from(span: Span) -> Self {
        Self::from_micros(span.as_micros())
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with('-') {
            return Err(format!("the duration `{text}` is negative; use 0s or more"));
        }
        match text.parse::<f64>() {
            Ok(0.0) => return Ok(Self::ZERO),
            Ok(number) if number.is_finite() => {
                return Err(format!(
                    "the duration `{text}` has no unit; write {text}s or {text}ms"
                ));
            }
            _ => {}
        }
        // The parser reads `M` as months, which nobody means here.
        let duration = humantime::parse_duration(&text.to_lowercase()).map_err(|error| {
            format!("`{text}` is not a duration ({error}); write it like 250ms, 30s, 2m or 1h")
        })?;
        match u64::try_from(duration.as_micros()).map(Self::from_micros) {
            Ok(span) if span <= Self::LONGEST => Ok(span),
            _ => Err(format!("the duration `{text}` is above the limit; use a year or less")),
        }
    }
}

pub(crate) struct SpanVisitor;

impl Visitor<'_> for SpanVisitor {
    type Value = Span;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a duration such as 250ms, 30s, 2m or 1h")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Span, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Span, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Span, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Span, E> {
        self.visit_str(&number.to_string())
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpanVisitor)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A duration with its unit: `250ms`, `30s`, `1m30s`, `2h`.",
            "anyOf": [{"type": "string"}, {"const": 0}],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, millis) in
            [("30 s", 30_000), ("1m30s", 90_000), ("1.5s", 1_500), ("2M", 120_000), ("0", 0)]
        {
            assert_eq!(text.parse(), Ok(Span::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn ambiguous_and_impossible_durations_name_their_fault() {
        for (text, fault) in
            [("30", "no unit"), ("-1s", "negative"), ("900y", "limit"), ("NaN", "not a duration")]
        {
            assert!(text.parse::<Span>().unwrap_err().contains(fault), "{text}");
        }
    }

    #[test]
    fn a_printed_span_reads_back_the_same() {
        for micros in [0, 1, 350, 250_000, 1_500_000, 61_000_001, 120_000_000, 7_200_000_000] {
            let span = Span::from_micros(micros);
            assert_eq!(span.to_string().parse(), Ok(span));
        }
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(Time::from_secs(1) - Time::from_secs(2), Span::ZERO);
        assert_eq!(Time::NEVER + Span::LONGEST, Time::NEVER);
    }
}
