use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::draw::Draw;
use crate::time::{Span, SpanVisitor};

/// The standard normal's 99th percentile.
const Z_99: f64 = 2.326_347_874_040_841;

/// A bound on the relative error of a platform's log-normal, with room for functions that are a
/// thousand units in the last place off.
const PLATFORM_ERROR: f64 = 1e-10;

/// How long something takes: a distribution of spans.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing(Shape);

#[derive(Clone, Debug, PartialEq)]
enum Shape {
    Fixed(Span),
    Uniform {
        min: Span,
        max: Span,
    },
    LogNormal {
        median: Span,
        p99: Span,
        sigma: f64,
    },
    /// Sorted, and not empty.
    Samples(Vec<Span>),
}

impl Timing {
    /// Always `span`.
    pub const fn fixed(span: Span) -> Self {
        Self(Shape::Fixed(span))
    }

    /// Uniform from `min` to `max`.
    pub const fn uniform(min: Span, max: Span) -> Self {
        Self(Shape::Uniform { min, max })
    }

    /// Log-normal with this median and 99th percentile.
    pub fn log_normal(median: Span, p99: Span) -> Self {
        if median == Span::ZERO || p99 <= median {
            return Self::fixed(median);
        }
        let sigma = libm::log(p99.as_secs_f64() / median.as_secs_f64()) / Z_99;
        Self(Shape::LogNormal { median, p99, sigma })
    }

    /// The span that `draw` stands for.
    #[inline]
    pub fn sample(&self, draw: Draw) -> Span {
        match &self.0 {
            Shape::Fixed(span) => *span,
            Shape::Uniform { min, max } => *min + draw.within(*max - *min),
            Shape::LogNormal { median, sigma, .. } => log_normal(*median, *sigma, draw),
            Shape::Samples(samples) => samples[draw.below(samples.len())],
        }
    }

    /// The typical span.
    pub fn median(&self) -> Span {
        match &self.0 {
            Shape::Fixed(median) | Shape::LogNormal { median, .. } => *median,
            Shape::Uniform { min, max } => (*min + *max) / 2,
            Shape::Samples(samples) => samples[samples.len() / 2],
        }
    }

    /// A span that is rarely exceeded: the 99th percentile, or the largest possible.
    pub fn high(&self) -> Span {
        match &self.0 {
            Shape::Fixed(high) | Shape::Uniform { max: high, .. } => *high,
            Shape::LogNormal { p99, .. } => *p99,
            Shape::Samples(samples) => samples[samples.len() - 1],
        }
    }

    /// The same shape, `factor` times as slow.
    pub fn scaled(&self, factor: f64) -> Self {
        match &self.0 {
            Shape::Fixed(span) => Self::fixed(span.scaled(factor)),
            Shape::Uniform { min, max } => Self::uniform(min.scaled(factor), max.scaled(factor)),
            Shape::LogNormal { median, p99, .. } => {
                Self::log_normal(median.scaled(factor), p99.scaled(factor))
            }
            Shape::Samples(samples) => {
                Self(Shape::Samples(samples.iter().map(|span| span.scaled(factor)).collect()))
            }
        }
    }
}

/// The platform's functions are faster than `libm`, but their last digits differ between machines.
/// Spans are whole microseconds, so that matters only where the result is close to a half.
#[expect(clippy::disallowed_methods, reason = "`libm` decides wherever platforms could differ")]
fn log_normal(median: Span, sigma: f64, draw: Draw) -> Span {
    let factor = (sigma * draw.normal_by(f64::ln, cos_of_turn)).exp();
    let [low, high] = [-PLATFORM_ERROR, PLATFORM_ERROR].map(|e| median.scaled(factor * (1.0 + e)));
    if low == high { low.min(Span::LONGEST) } else { portable_log_normal(median, sigma, draw) }
}

/// Within 1e-13, by the sine's Taylor series. It has no branch for a random angle to mispredict.
#[inline]
fn cos_of_turn(turn: f64) -> f64 {
    let angle = std::f64::consts::TAU * ((turn - 0.5).abs() - 0.25);
    let square = angle * angle;
    let nest = |inner: f64, n: u8| {
        1.0 - inner * (square * (1.0 / f64::from(u16::from(n) * u16::from(n + 1))))
    };
    angle * [16, 14, 12, 10, 8, 6, 4, 2].into_iter().fold(1.0, nest)
}

#[cold]
fn portable_log_normal(median: Span, sigma: f64, draw: Draw) -> Span {
    median.scaled(libm::exp(sigma * draw.normal())).min(Span::LONGEST)
}

/// As a scenario would spell it.
impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Shape::Fixed(span) => span.fmt(f),
            Shape::Uniform { min, max } => write!(f, "{{min: {min}, max: {max}}}"),
            Shape::LogNormal { median, p99, .. } => write!(f, "{{median: {median}, p99: {p99}}}"),
            Shape::Samples(samples) => {
                let samples: Vec<String> = samples.iter().map(Span::to_string).collect();
                write!(f, "{{samples: [{}]}}", samples.join(", "))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    min: Option<Span>,
    max: Option<Span>,
    median: Option<Span>,
    p99: Option<Span>,
    samples: Option<Vec<Span>>,
}

impl Fields {
    fn into_timing(self) -> Result<Timing, String> {
        match (self.min, self.max, self.median, self.p99, self.samples) {
            (Some(min), Some(max), None, None, None) if min > max => {
                Err(format!("`min` ({min}) is above `max` ({max}); swap them"))
            }
            (Some(min), Some(max), None, None, None) => Ok(Timing::uniform(min, max)),
            (None, None, Some(median), Some(p99), None) if median > p99 => {
                Err(format!("`median` ({median}) is above `p99` ({p99}); raise `p99`"))
            }
            (None, None, Some(Span::ZERO), Some(p99), None) if p99 > Span::ZERO => {
                Err("a log-normal timing needs a `median` above zero; try {min, max}".into())
            }
            (None, None, Some(median), Some(p99), None) => Ok(Timing::log_normal(median, p99)),
            (None, None, None, None, Some(samples)) if samples.is_empty() => {
                Err("`samples` is empty; list at least one duration".into())
            }
            (None, None, None, None, Some(mut samples)) => {
                samples.sort_unstable();
                Ok(Timing(Shape::Samples(samples)))
            }
            _ => Err("a timing is a duration, {min, max}, {median, p99} or {samples}; \
                      give exactly one of these"
                .into()),
        }
    }
}

struct TimingVisitor;

impl<'de> Visitor<'de> for TimingVisitor {
    type Value = Timing;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a duration such as 30s, {min, max}, {median, p99} or {samples: [...]}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timing, E> {
        SpanVisitor.visit_str(text).map(Timing::fixed)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Timing, E> {
        SpanVisitor.visit_u64(number).map(Timing::fixed)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Timing, E> {
        SpanVisitor.visit_i64(number).map(Timing::fixed)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Timing, E> {
        SpanVisitor.visit_f64(number).map(Timing::fixed)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Timing, A::Error> {
        Fields::deserialize(MapAccessDeserializer::new(map))?
            .into_timing()
            .map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Timing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimingVisitor)
    }
}

impl JsonSchema for Timing {
    fn schema_name() -> Cow<'static, str> {
        "Timing".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let span = generator.subschema_for::<Span>();
        let pair = |low: &str, high: &str| {
            json_schema!({
                "type": "object",
                "properties": {low: span, high: span},
                "required": [low, high],
                "additionalProperties": false,
            })
        };
        json_schema!({
            "description": "A duration, `{min, max}` (uniform), `{median, p99}` (log-normal) \
                            or `{samples: [...]}`.",
            "anyOf": [span, pair("min", "max"), pair("median", "p99"), {
                "type": "object",
                "properties": {"samples": {"type": "array", "items": span, "minItems": 1}},
                "required": ["samples"],
                "additionalProperties": false,
            }],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Draws;

    #[test]
    fn a_log_normal_timing_has_its_median_and_p99() {
        let timing: Timing = serde_json::from_str(r#"{"median": "25s", "p99": "45s"}"#).unwrap();
        let stream = Draws::new(1, 0).stream("test");
        let mut spans: Vec<Span> = (0..50_000).map(|n| timing.sample(stream.at(0, n))).collect();
        spans.sort();

        assert!((spans[25_000].as_secs_f64() - 25.0).abs() < 0.2);
        assert!((spans[49_500].as_secs_f64() - 45.0).abs() < 0.7);
    }

    #[test]
    fn a_log_normal_span_is_the_same_on_every_platform() {
        let stream = Draws::new(1, 0).stream("test");
        for count in 0..200_000 {
            let draw = stream.at(0, count);
            let (median, sigma) =
                (Span::from_micros(3 << (count % 44)), draw.fork(0).exponential());
            assert_eq!(log_normal(median, sigma, draw), portable_log_normal(median, sigma, draw));
        }
    }

    #[test]
    fn impossible_timings_name_their_fault() {
        for (json, fault) in [
            (r#"{"min": "2s", "max": "1s"}"#, "above `max`"),
            (r#"{"median": "2s"}"#, "exactly one"),
            (r#"{"samples": []}"#, "empty"),
            ("30", "no unit"),
        ] {
            let error = serde_json::from_str::<Timing>(json).unwrap_err().to_string();
            assert!(error.contains(fault), "{json}: {error}");
        }
    }
}
