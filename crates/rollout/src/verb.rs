//! The keys that say what a fault or step does.

use rollcast_engine::Span;

use crate::notes::Problem;

/// The keys that a system adds to a fault or step, as the user writes them. It must pass over
/// those that it does not know.
pub trait ActionKeys {
    /// A fault or step that only the system can carry out.
    type Action: Send + Sync;

    /// Each key that names an action, set or not.
    fn verbs(&self, site: Site<'_>) -> Vec<Verb<Self::Action>>;

    /// Each of the other keys, and whether it is set.
    fn options(&self) -> Vec<(&'static str, bool)> {
        Vec::new()
    }
}

/// The fault or step in which a [`Verb`] stands.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// Such as `faults.0`.
    pub path: &'a str,
    pub(crate) lasting: Option<Span>,
}

impl Site<'_> {
    /// The action `key` lacks an `option`.
    pub fn missing(self, key: &str, option: &str, example: &str) -> Problem {
        Problem::new(format!("{}.{key}", self.path), format!("`{key}` needs `{option}`"))
            .hint(format!("add, for example, `{option}: {example}`"))
    }

    /// Its `for`, which the action `key` needs.
    pub fn lasting(self, key: &str) -> Result<Span, Problem> {
        self.lasting.ok_or_else(|| self.missing(key, "for", "20s"))
    }
}

/// One key that names an action, and what that does if the key is set.
pub struct Verb<Effect> {
    pub(crate) key: &'static str,
    /// The keys that may stand beside it.
    pub(crate) options: &'static [&'static str],
    /// Its value as text, and its effect.
    pub(crate) given: Option<(String, Result<Effect, Problem>)>,
    /// Whether that value is a target.
    pub(crate) is_aimed: bool,
    pub(crate) waits: bool,
    /// An option whose value must be a pod's name.
    pub(crate) pod: Option<(&'static str, String)>,
}

impl<Effect> Verb<Effect> {
    /// An action that hits no pod.
    pub fn plain<T: ToString>(
        key: &'static str,
        value: Option<T>,
        options: &'static [&'static str],
        effect: impl FnOnce(T) -> Result<Effect, Problem>,
    ) -> Self {
        let given = value.map(|value| (value.to_string(), effect(value)));
        Self { key, options, given, is_aimed: false, waits: false, pod: None }
    }

    /// An action whose value is its `target`.
    pub fn aimed(
        key: &'static str,
        target: &Option<String>,
        options: &'static [&'static str],
        effect: impl FnOnce() -> Result<Effect, Problem>,
    ) -> Self {
        Self { is_aimed: true, ..Self::plain(key, target.as_ref(), options, |_| effect()) }
    }

    /// The same as a condition: a script asks the workload for it again and again, until it holds.
    pub fn awaited(self) -> Self {
        Self { waits: true, ..self }
    }

    /// The same, where `option` names a `pod`, which must exist at some time.
    pub fn naming(self, option: &'static str, pod: &Option<String>) -> Self {
        Self { pod: pod.clone().map(|pod| (option, pod)), ..self }
    }

    pub(crate) fn map<Other>(self, convert: impl FnOnce(Effect) -> Other) -> Verb<Other> {
        let Self { key, options, given, is_aimed, waits, pod } = self;
        let given = given.map(|(text, effect)| (text, effect.map(convert)));
        Verb { key, options, given, is_aimed, waits, pod }
    }
}
