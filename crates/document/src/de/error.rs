use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::diagnostic::Diagnostic;
use crate::node::Node;
use crate::path::{Step, spell};
use crate::scalar::parse_number;
use crate::source::Origin;
use crate::suggest::suggest;

/// A fault on its way up the tree, gathering its path.
#[derive(Debug)]
pub(super) struct Error(Box<Parts>);

#[derive(Debug)]
struct Parts {
    message: String,
    hint: String,
    origin: Option<Origin>,
    /// Innermost first.
    steps: Vec<Step>,
}

impl Error {
    pub(super) fn new(message: String, hint: impl Into<String>) -> Self {
        Self(Box::new(Parts { message, hint: hint.into(), origin: None, steps: Vec::new() }))
    }

    pub(super) fn unknown_key(key: &str, keys: &[&str]) -> Self {
        let hint = match key.split_once(['.', ':', '=']) {
            _ if parse_number(key).is_some() => {
                "a comma ends a value inside braces; write numbers like 1000 or 0.5".into()
            }
            Some((first, rest)) if keys.contains(&first) && key[first.len()..].starts_with('.') => {
                format!("nest it, as in `{first}: {{{rest}: …}}`; only overrides take paths")
            }
            Some((first, rest)) if keys.contains(&first) => format!("write `{first}: {rest}`"),
            _ => suggest(key, keys.iter().copied()),
        };
        Self::new(format!("unknown key `{key}`"), hint)
    }

    /// Places it at `node`, unless it already has a more exact place.
    pub(super) fn at(mut self, node: &Node) -> Self {
        self.0.origin.get_or_insert_with(|| node.origin.clone());
        self
    }

    pub(super) fn under(mut self, step: Step) -> Self {
        self.0.steps.push(step);
        self
    }

    pub(super) fn into_diagnostic(self, prefix: &str, root: &Node) -> Diagnostic {
        let Parts { message, hint, origin, mut steps } = *self.0;
        steps.extend((!prefix.is_empty()).then(|| Step::Key(prefix.into())));
        steps.reverse();
        let path = spell(&steps);
        Diagnostic::new(if path.is_empty() { message } else { format!("{path}: {message}") })
            .at(origin.as_ref().unwrap_or(&root.origin))
            .with_hint(hint)
    }
}

impl de::Error for Error {
    /// A message of the form "what is wrong; what to do" is split there.
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let (message, hint) = message.rsplit_once("; ").unwrap_or((&message, ""));
        Self::new(message.into(), hint)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Str(text) => format!("`{text}`"),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a map".into(),
            Unexpected::Unit => "an empty value".into(),
            other => other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list, as in [a, b] or lines that start with `- `",
            "a string" => "text",
            name if name.starts_with("struct ") || name == "a map" => "a map, as in {key: value}",
            other => other,
        };
        Self::new(format!("{found} does not belong here"), format!("give {expected}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, names: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value `{name}`"), suggest(name, names.iter().copied()))
    }

    fn unknown_field(key: &str, keys: &'static [&'static str]) -> Self {
        Self::unknown_key(key, keys)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"), format!("add `{key}:` with its value"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
