//! What validation has to say about a scenario.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use rollcast_document::suggest;
use rollcast_engine::{Span, Timing};

/// Where a map of overrides stands in the scenario, a key or a list index at a time:
/// `["rollout", "phases", "0", "to"]`.
pub type Layer = Vec<String>;

pub(crate) fn layer(path: &str) -> Layer {
    path.split('.').map(String::from).collect()
}

/// Something wrong with one value of a scenario: an error, or in [`Notes`] a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The value's dotted path, with list items by index: `faults.0.kill`. Under a map of native
    /// settings the rest is the setting's name.
    pub path: String,
    /// The override maps that lay over the scenario when it was found, weakest first.
    pub layers: Vec<Layer>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Problem {
    /// A problem with the value at `path`.
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), layers: Vec::new(), message: message.into(), hint: None }
    }

    /// The same, with advice.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The same, suggesting the nearest of `known` to `given`, or else listing them.
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.hint(suggest(given, known))
    }

    /// Passes `value` if it lies in `range`, which NaN never does.
    pub fn unless_in<T: PartialOrd + fmt::Display>(
        path: impl Into<String>,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<T, Self> {
        if range.contains(&value) {
            return Ok(value);
        }
        let path = path.into();
        let message = format!("`{path}` cannot be {value}");
        let hint = format!("use a value from {} to {}", range.start(), range.end());
        Err(Self::new(path, message).hint(hint))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

/// How well a default is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// From the project's recordings.
    Measured,
    /// From someone's published figure.
    Published,
    /// A guess.
    Assumed,
}

/// A guess that the user has not replaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumption {
    /// The override path that replaces it.
    pub path: String,
    /// The guess.
    pub value: Assumed,
    /// Where it comes from.
    pub status: Status,
}

/// The value of an [`Assumption`]. It prints as a scenario would spell it.
#[derive(Clone, Debug, PartialEq)]
pub enum Assumed {
    /// How long something takes.
    Timing(Timing),
    /// A capacity or a rate.
    Number(f64),
    /// A probability or a share, from 0 to 1.
    Chance(f64),
}

impl Assumed {
    /// The guess, `factor` times as large.
    pub fn scaled(&self, factor: f64) -> Self {
        match self {
            Self::Timing(timing) => Self::Timing(timing.scaled(factor)),
            Self::Number(number) => Self::Number(number * factor),
            Self::Chance(chance) => Self::Chance((chance * factor).min(1.0)),
        }
    }
}

impl fmt::Display for Assumed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timing(timing) => timing.fmt(f),
            Self::Number(number) | Self::Chance(number) => number.fmt(f),
        }
    }
}

/// What a valid scenario's user should still know.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    /// Values that are allowed, but probably not what was meant.
    pub warnings: Vec<Problem>,
    /// Paths of native settings that are real, but not modelled.
    pub ignored: BTreeSet<String>,
    /// Those that only another tier models, and that are therefore not ignored.
    pub(crate) claimed: BTreeSet<String>,
    /// The guesses in use.
    pub assumed: Vec<Assumption>,
}

impl Notes {
    /// Adds a warning, once.
    pub fn warn(&mut self, warning: Problem) {
        let same = |other: &Problem| other.path == warning.path && other.message == warning.message;
        if !self.warnings.iter().any(same) {
            self.warnings.push(warning);
        }
    }

    /// The user's timing, or else the default, which is noted: however well it is known, it was
    /// not measured on the user's cluster.
    pub fn timing(
        &mut self,
        path: &str,
        given: &Option<Timing>,
        default: Timing,
        status: Status,
    ) -> Timing {
        if given.is_none() {
            self.assume(path, Assumed::Timing(default.clone()), status);
        }
        given.clone().unwrap_or(default)
    }

    /// The user's number, or else a guess, which is noted.
    pub fn number(&mut self, path: &str, given: Option<f64>, guess: f64) -> f64 {
        if given.is_none() {
            self.assume(path, Assumed::Number(guess), Status::Assumed);
        }
        given.unwrap_or(guess)
    }

    /// The user's probability or share, or else a guess, which is noted.
    pub fn chance(&mut self, path: &str, given: Option<f64>, guess: f64) -> Result<f64, Problem> {
        if given.is_none() {
            self.assume(path, Assumed::Chance(guess), Status::Assumed);
        }
        Problem::unless_in(path, given.unwrap_or(guess), 0.0..=1.0)
    }

    /// The user's fixed length of time, or else the default, which is noted.
    pub fn span(&mut self, path: &str, given: Option<Span>, default: Span, status: Status) -> Span {
        if given.is_none() {
            self.assume(path, Assumed::Timing(Timing::fixed(default)), status);
        }
        given.unwrap_or(default)
    }

    fn assume(&mut self, path: &str, value: Assumed, status: Status) {
        if !self.assumed.iter().any(|assumption| assumption.path == path) {
            self.assumed.push(Assumption { path: path.into(), value, status });
        }
    }
}
