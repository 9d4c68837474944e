//! The values that one setting takes in a sweep.

use std::collections::BTreeSet;
use std::str::FromStr;

use rollcast_engine::Span;
use rollcast_scenario::Diagnostic;

/// The most points that a grid may have.
pub(crate) const MOST_POINTS: usize = 100_000;

/// A path and the values that it takes: `PATH=A,B,C` or `PATH=LO..HI:STEP`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) path: String,
    pub(crate) values: Vec<String>,
}

impl FromStr for Axis {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let malformed = || {
            Diagnostic::new(format!("`{text}` is not an axis"))
                .with_hint("write PATH=A,B,C or PATH=LO..HI:STEP")
        };
        let path = split_outside_brackets(text, '=')[0];
        let list = text.get(path.len() + 1..).ok_or_else(malformed)?;
        let mut values = Vec::new();
        for item in split_outside_brackets(list, ',').into_iter().map(str::trim) {
            match Range::parse(item)? {
                Some(range) => values.extend(range.values()),
                None if item.is_empty() => return Err(malformed()),
                None => values.push(item.to_owned()),
            }
            if values.len() > MOST_POINTS {
                return Err(too_many_points());
            }
        }
        let mut seen = BTreeSet::new();
        values.retain(|value| seen.insert(value.clone()));
        Ok(Self { path: path.trim().to_owned(), values })
    }
}

impl Axis {
    /// Puts the values in rising order if all are quantities.
    pub(crate) fn sort(&mut self) {
        if self.values.iter().all(|value| magnitude(value).is_some()) {
            let size = |value: &String| magnitude(value).unwrap_or_default();
            self.values.sort_by(|a, b| size(a).total_cmp(&size(b)));
        }
    }
}

/// The size of a value that is a number, or a duration in seconds.
pub fn magnitude(value: &str) -> Option<f64> {
    let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
    number.or_else(|| value.parse().ok().map(Span::as_secs_f64))
}

/// Splits at each `separator` that is in no bracket, brace or quotes.
fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quote) = (0_usize, None);
    text.split(|character| {
        match (quote, character) {
            (Some(opening), _) if opening == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == separator && depth == 0 && quote.is_none()
    })
    .collect()
}

pub(crate) fn too_many_points() -> Diagnostic {
    Diagnostic::new(format!("the grid has more than {MOST_POINTS} points"))
        .with_hint("use larger steps, then a finer sweep around what matters")
}

/// `LO..HI:STEP`, with both ends.
struct Range<'a> {
    low: f64,
    high: f64,
    step: f64,
    unit: RangeUnit<'a>,
}

enum RangeUnit<'a> {
    /// All three are numbers followed by this, which is often nothing.
    Suffix(&'a str),
    /// They are durations in different units.
    Duration,
}

impl<'a> Range<'a> {
    /// Gives nothing for text that is not meant as a range.
    fn parse(text: &'a str) -> Result<Option<Self>, Diagnostic> {
        let numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '+');
        let Some((low, rest)) = text.split_once("..").filter(|_| text.starts_with(numeric)) else {
            return Ok(None);
        };
        let (high, step) = rest.split_once(':').unwrap_or((rest, "1"));
        let parts = [low, high, step].map(str::trim);
        let suffix = &parts[1][parts[1].trim_end_matches(char::is_alphabetic).len()..];
        let number = |part: &str| part.strip_suffix(suffix)?.trim().parse::<f64>().ok();
        let seconds = |part: &str| part.parse().ok().map(Span::as_secs_f64);
        let bad = |why: &str| {
            Diagnostic::new(format!("the range `{text}` {why}"))
                .with_hint("write LO..HI:STEP, such as 30..300:30 or 10s..2m:10s")
        };
        let (low, high, step, unit) = match (parts.map(number), parts.map(seconds)) {
            ([Some(low), Some(high), Some(step)], _) => {
                (low, high, step, RangeUnit::Suffix(suffix))
            }
            (_, [Some(low), Some(high), Some(step)]) => (low, high, step, RangeUnit::Duration),
            _ => return Err(bad("needs two ends and a step: all numbers, or all durations")),
        };
        if !(low.is_finite() && high.is_finite() && step.is_finite() && step > 0.0) {
            return Err(bad("needs finite ends and a step above zero"));
        }
        if low > high {
            return Err(bad("ends below its start"));
        }
        if (high - low) / step > MOST_POINTS as f64 {
            return Err(too_many_points());
        }
        Ok(Some(Self { low, high, step, unit }))
    }

    fn values(&self) -> impl Iterator<Item = String> {
        let steps = ((self.high - self.low) / self.step - 1e-9).ceil() as usize;
        let inner = (0..steps).map(|index| self.low + self.step * index as f64);
        inner.chain([self.high]).map(|value| match self.unit {
            // Rounding keeps 0.1 + 0.2 from showing as 0.30000000000000004.
            RangeUnit::Suffix(suffix) if value.fract() != 0.0 => {
                format!("{}{suffix}", (value * 1e9).round() / 1e9)
            }
            RangeUnit::Suffix(suffix) => format!("{value}{suffix}"),
            RangeUnit::Duration => Span::from_secs_f64(value).to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> String {
        text.parse::<Axis>().unwrap().values.join(" | ")
    }

    #[test]
    fn ranges_include_both_ends() {
        assert_eq!(values("a=30..90:30"), "30 | 60 | 90");
        assert_eq!(values("a=10..100:40"), "10 | 50 | 90 | 100");
        assert_eq!(values("a=0.1..0.4:0.1"), "0.1 | 0.2 | 0.3 | 0.4");
        assert_eq!(values("a=3..5"), "3 | 4 | 5");
        assert_eq!(values("a=5..5:1"), "5");
        assert_eq!(values("a=1e5..2e5:1e5"), "100000 | 200000");
    }

    #[test]
    fn ranges_carry_units() {
        assert_eq!(values("a=30s..90s:30s"), "30s | 60s | 90s");
        assert_eq!(values("a=0..1m:30s"), "0s | 30s | 1m");
        assert_eq!(values("a=500ms..1s:250ms"), "500ms | 750ms | 1s");
        assert_eq!(values("a=1KiB..3KiB:1KiB"), "1KiB | 2KiB | 3KiB");
    }

    #[test]
    fn separators_inside_a_value_or_a_name_do_not_split() {
        assert_eq!(values("a={min: 1s, max: 2s}, 'x,y',3"), "{min: 1s, max: 2s} | 'x,y' | 3");
        assert_eq!("n[=1+1].rate=1,2".parse::<Axis>().unwrap().path, "n[=1+1].rate");
    }

    #[test]
    fn bad_axes_name_their_fault() {
        for (text, fault) in [
            ("a", "not an axis"),
            ("a=1,,2", "not an axis"),
            ("a=5..1:1", "below its start"),
            ("a=1..5:0", "above zero"),
            ("a=1s..5s", "a step"),
            ("a=1..1e12:1", "more than 100000"),
        ] {
            let error = text.parse::<Axis>().unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }
}
