//! Settings that keep the names and the loose typing of the real system.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use rollcast_document::closest;
use rollcast_engine::Span;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::notes::{Notes, Problem};

/// Names and values as a properties file would hold them. A list reads as its items joined by
/// commas, and a nested map as dotted names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NativeSettings(pub BTreeMap<String, String>);

/// A Java class's name without its package.
pub fn short_class_name(name: &str) -> &str {
    name.trim().rsplit('.').next().unwrap_or(name)
}

/// Reads typed values out of [`NativeSettings`], and remembers which names it was asked for.
pub struct NativeReader<'a> {
    path: Cow<'static, str>,
    settings: &'a NativeSettings,
    asked: BTreeMap<&'static str, Fallback>,
}

/// What a reader takes for a setting that is absent, as far as it knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fallback {
    /// The caller decides.
    Unknown,
    /// This number.
    Number(f64),
    /// This truth value.
    Flag(bool),
}

impl<'a> NativeReader<'a> {
    /// A reader of the map at `path`, such as `pulsar.conf`.
    pub fn new(path: impl Into<Cow<'static, str>>, settings: &'a NativeSettings) -> Self {
        Self { path: path.into(), settings, asked: BTreeMap::new() }
    }

    /// A problem with the setting `name`.
    pub fn problem(&self, name: &str, message: impl Into<String>) -> Problem {
        Problem::new(format!("{}.{name}", self.path), message)
    }

    /// The setting's text, unless it is absent or blank.
    pub fn text(&mut self, name: &'static str) -> Option<&'a str> {
        self.asked.entry(name).or_insert(Fallback::Unknown);
        self.settings.0.get(name).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    /// A number in `range`.
    pub fn number(
        &mut self,
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
    ) -> Result<f64, Problem> {
        self.asked.insert(name, Fallback::Number(default));
        let Some(text) = self.text(name) else { return Ok(default) };
        let number = text.parse().map_err(|_| {
            self.problem(name, format!("`{name}` must be a number, not `{text}`"))
                .hint(format!("write it with no unit or separator; the default is {default}"))
        })?;
        Problem::unless_in(format!("{}.{name}", self.path), number, range)
    }

    /// A whole number in `range`.
    pub fn integer(
        &mut self,
        name: &'static str,
        default: i64,
        range: RangeInclusive<i64>,
    ) -> Result<i64, Problem> {
        let number =
            self.number(name, default as f64, *range.start() as f64..=*range.end() as f64)?;
        if number.fract() != 0.0 {
            let problem = self.problem(name, format!("`{name}` cannot be {number}"));
            return Err(problem.hint("use a whole number"));
        }
        Ok(number as i64)
    }

    /// A whole number of `unit`s, at least `least` of them, that fits a Java `int`.
    pub fn span(
        &mut self,
        name: &'static str,
        unit: Span,
        default: i64,
        least: i64,
    ) -> Result<Span, Problem> {
        let count = self.integer(name, default, least..=i32::MAX.into())?;
        Ok((unit * count.max(0) as u64).min(Span::LONGEST))
    }

    /// A whole number of milliseconds, at least `least`.
    pub fn millis(
        &mut self,
        name: &'static str,
        default: i64,
        least: i64,
    ) -> Result<Span, Problem> {
        self.span(name, Span::from_millis(1), default, least)
    }

    /// `true` or `false`, in any letter case.
    pub fn flag(&mut self, name: &'static str, default: bool) -> Result<bool, Problem> {
        self.asked.insert(name, Fallback::Flag(default));
        Ok(self.choice(name, &[("true", true), ("false", false)])?.unwrap_or(default))
    }

    /// One of `choices`, in any letter case. A class may go by its short name.
    pub fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Problem> {
        self.text(name).map(|text| self.choose(name, text, choices)).transpose()
    }

    /// As [`choice`](Self::choice), for `text` that is one item of the setting's value.
    pub fn choose<T: Copy>(
        &self,
        name: &str,
        text: &str,
        choices: &[(&str, T)],
    ) -> Result<T, Problem> {
        let short = short_class_name(text);
        let chosen = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(short));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            self.problem(name, format!("`{name}` cannot be `{text}`"))
                .suggest(short, choices.iter().map(|&(choice, _)| choice))
        })
    }

    /// Every name asked for so far.
    pub fn asked(&self) -> impl Iterator<Item = &'static str> {
        self.asked.keys().copied()
    }

    /// Every name asked for so far, with its default. The manual's lists come from this.
    pub fn fallbacks(&self) -> &BTreeMap<&'static str, Fallback> {
        &self.asked
    }

    /// Ends a second reading of the same settings: what it asked for is modelled after all.
    pub fn claim(self, notes: &mut Notes) {
        for name in self.asked().filter(|&name| self.settings.0.contains_key(name)) {
            let path = format!("{}.{name}", self.path);
            notes.ignored.remove(&path);
            notes.claimed.insert(path);
        }
    }

    /// Counts each setting that nobody asked for as ignored if it is `known`, and else warns.
    pub fn finish<'k>(self, known: impl Iterator<Item = &'k str> + Clone, notes: &mut Notes) {
        for name in self.settings.0.keys().filter(|name| !self.asked.contains_key(name.as_str())) {
            if known.clone().any(|known| known == name) {
                let path = format!("{}.{name}", self.path);
                notes.ignored.extend((!notes.claimed.contains(&path)).then_some(path));
                continue;
            }
            let mut warning = self.problem(name, format!("`{name}` is not a known setting"));
            let nearest = closest(name, self.asked()).or_else(|| closest(name, known.clone()));
            warning.hint =
                Some(nearest.map_or("it has no effect on the forecast".into(), |name| {
                    format!("did you mean `{name}`?")
                }));
            notes.warn(warning);
        }
    }
}

enum Value {
    Unset,
    Text(String),
    Map(NativeSettings),
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a setting's value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Unset)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Text(flag.to_string()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Text(number.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut texts = Vec::new();
        while let Some(item) = items.next_element()? {
            let Value::Text(text) = item else {
                return Err(de::Error::custom("a setting's list holds only plain values"));
            };
            texts.push(text);
        }
        Ok(Value::Text(texts.join(",")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut settings = BTreeMap::new();
        while let Some((name, value)) = entries.next_entry::<String, Value>()? {
            match value {
                Value::Unset => {}
                Value::Text(text) => drop(settings.insert(name, text)),
                Value::Map(nested) => settings.extend(
                    nested.0.into_iter().map(|(rest, text)| (format!("{name}.{rest}"), text)),
                ),
            }
        }
        Ok(Value::Map(NativeSettings(settings)))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

impl<'de> Deserialize<'de> for NativeSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Unset => Ok(Self::default()),
            Value::Map(settings) => Ok(settings),
            Value::Text(_) => Err(de::Error::custom("expected settings, each as `name: value`")),
        }
    }
}

impl JsonSchema for NativeSettings {
    fn schema_name() -> Cow<'static, str> {
        "NativeSettings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Settings under their real names.", "type": "object"})
    }
}
