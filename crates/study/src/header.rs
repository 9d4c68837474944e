//! What a result says before any run is made.

use indexmap::IndexSet;
use rollcast_scenario::Resolved;

use crate::result::{Assumption, FORMAT, Forecast, Named, SCORING};
use crate::subject::Subject;

/// The guesses that some simulations rest on, and the settings that they ignore.
#[derive(Default)]
pub(crate) struct Caveats {
    assumed: Named<String>,
    ignored: IndexSet<String>,
}

impl Caveats {
    pub(crate) fn of(resolved: &[Resolved]) -> Self {
        let mut caveats = Self::default();
        for resolved in resolved {
            let (made_up, notes) = (resolved.placeholders.iter(), resolved.notes());
            caveats.assume(made_up.map(|m| (m.path.to_string(), m.value.to_string())));
            caveats.assume(notes.assumed.iter().map(|a| (a.path.clone(), a.value.to_string())));
            caveats.ignored.extend(notes.ignored.iter().cloned());
        }
        caveats
    }

    pub(crate) fn join(mut self, later: Self) -> Self {
        self.assume(later.assumed);
        self.ignored.extend(later.ignored);
        self
    }

    /// The first value of a path stands.
    fn assume(&mut self, guesses: impl IntoIterator<Item = (String, String)>) {
        for (path, value) in guesses {
            self.assumed.entry(path).or_insert(value);
        }
    }

    /// A result of `all` with nothing in it yet.
    pub(crate) fn header(self, all: &[Subject]) -> Forecast {
        let (first, subjects) = (&all[0], || all.iter());
        let one_scenario = subjects().all(|subject| subject.source == first.source);
        let doubts = subjects().flat_map(|subject| {
            subject.checks.iter().filter_map(|check| check.doubt(subject.runs))
        });
        let warnings = subjects().flat_map(|subject| subject.scenario.warnings()).cloned();
        let assumed = self.assumed.into_iter();
        Forecast {
            format: FORMAT,
            scoring: SCORING,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            name: first.scenario.name().filter(|_| one_scenario).map(str::to_owned),
            seed: first.seed,
            runs: first.runs,
            assumed: assumed.map(|(path, value)| Assumption { path, value }).collect(),
            ignored: self.ignored.into_iter().collect(),
            warnings: warnings.chain(doubts).collect::<IndexSet<_>>().into_iter().collect(),
            ..Forecast::default()
        }
    }
}
