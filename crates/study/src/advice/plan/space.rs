//! The changes that a plan may choose from.

use rollcast_rollout::{Fix, Knob, Phase, SettingPaths};
use rollcast_scenario::{Diagnostic, Resolved};

use crate::advice::bench::Bench;
use crate::axis::Axis;
use crate::settings::Settings;

/// What a finding's fix may touch and still be part of a plan, beside what its system lists.
const OPERATORS_OWN: [&str; 3] = ["kubernetes.", "rollout.strategy", "rollout.on_delete."];

/// Keys that say what the world is like, wherever they stand.
const THE_WORLD: [&str; 14] = [
    "timing",
    "traffic",
    "capacity",
    "faults",
    "namespaces",
    "topics",
    "horizon",
    "settle_limit",
    "outage_gap",
    "release",
    "pods",
    "nodes",
    "copy_rate",
    "unreadable",
];

/// Up to this many points of `--vary`, every one is tried.
const MOST_ENUMERATED: usize = 128;

/// One setting of one knob.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choice {
    pub(super) knob: String,
    pub(super) fix: Fix,
}

/// A plan as far as the search is concerned: at most one choice for each knob, in the order made.
pub(super) type Choices = Vec<Choice>;

pub(super) struct Space {
    knobs: Vec<Knob>,
    /// Whether the user listed the knobs, so that there are no others.
    is_given: bool,
    kept: Vec<String>,
    paths: SettingPaths,
}

/// Whether one path is the other, or lies within it.
pub(super) fn overlap(one: &str, other: &str) -> bool {
    let within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    within(one, other) || within(other, one)
}

fn is_of_the_world(path: &str, paths: SettingPaths) -> bool {
    let is_native = paths.native.iter().any(|map| path.starts_with(map));
    !is_native && path.split(['.', '[']).any(|key| THE_WORLD.contains(&key))
}

impl Space {
    pub(super) fn new(
        bench: &Bench,
        today: &Resolved,
        vary: &[Axis],
        kept: &[String],
    ) -> Result<Self, Diagnostic> {
        let listed = today.simulation.knobs();
        let mut space = Self {
            knobs: Vec::new(),
            is_given: !vary.is_empty(),
            paths: today.simulation.paths(),
            kept: kept.iter().map(|path| path.trim().to_owned()).collect(),
        };
        space.kept.iter().try_for_each(|path| check_kept(bench, today, path, &listed))?;
        for axis in vary {
            space.knobs.push(space.given(bench, axis, &listed)?);
        }
        if vary.is_empty() {
            // What the rollout itself changes is the user's to choose.
            let shipped = today.value("rollout.to").map_or(&[][..], |to| to.entries());
            let is_free = |fix: &Fix| {
                fix.overrides()
                    .iter()
                    .all(|(path, _)| shipped.iter().all(|entry| !overlap(&entry.key, path)))
            };
            for mut knob in listed {
                knob.choices.retain(|fix| space.allows(fix) && is_free(fix));
                space.knobs.push(knob);
            }
        }
        Ok(space)
    }

    fn given(&self, bench: &Bench, axis: &Axis, listed: &[Knob]) -> Result<Knob, Diagnostic> {
        let path = &axis.path;
        if is_of_the_world(path, self.paths) {
            return Err(Diagnostic::new(format!(
                "a plan cannot change `{path}`, which is not an operator's to choose"
            ))
            .with_hint("see what it does with `rollcast sweep`, or fix its value with --set"));
        }
        if self.kept.iter().any(|kept| overlap(kept, path))
            || self.knobs.iter().any(|knob| knob.name == *path)
        {
            return Err(Diagnostic::new(format!(
                "`{path}` is varied twice, or both varied and kept"
            ))
            .with_hint("name it once"));
        }
        let refusals: Vec<_> = axis
            .values
            .iter()
            .map_while(|value| bench.resolve(&vec![(path.clone(), value.clone())]).err())
            .collect();
        if let Some(refusal) = refusals.first().filter(|_| refusals.len() == axis.values.len()) {
            return Err(refusal.clone());
        }
        let choice = |value: &String| {
            let fix = Fix::new(format!("Set {path} to {value}")).set(path, value);
            // The model knows which changes take several steps, or need more than the scenario tells.
            let is_it = |known: &&Fix| matches!(&known.overrides()[..], [(at, to)] if at == path && class_name(to) == class_name(value));
            let Some(known) = listed.iter().flat_map(|knob| &knob.choices).find(is_it) else {
                return Some(fix);
            };
            let earlier = known.steps[..known.steps.len() - 1].iter().cloned();
            Some(Fix { steps: earlier.chain(fix.steps).collect(), ..known.clone() })
        };
        Ok(Knob::new(path, axis.values.iter().map(choice)))
    }

    fn allows(&self, fix: &Fix) -> bool {
        let is_kept = |(path, value): &(String, String)| {
            self.kept.iter().any(|kept| {
                overlap(kept, path) || path.starts_with("rollout.") && value.contains(kept.as_str())
            })
        };
        !fix.steps.iter().flatten().any(is_kept)
    }

    /// Every combination, if the user gave so few.
    pub(super) fn all_points(&self) -> Option<Vec<Choices>> {
        let count =
            self.knobs.iter().fold(1_usize, |count, knob| count.saturating_mul(knob.choices.len()));
        (self.is_given && count <= MOST_ENUMERATED).then(|| {
            self.knobs.iter().fold(vec![Choices::new()], |points, knob| {
                points
                    .iter()
                    .flat_map(|point| knob.choices.iter().map(|fix| with(point, &knob.name, fix)))
                    .collect()
            })
        })
    }

    /// The plans that differ from `plan` in one knob, or by one of the fixes that its runs `found`.
    pub(super) fn neighbours(
        &self,
        plan: &Choices,
        phases: &[Phase],
        found: &[Fix],
    ) -> Vec<Choices> {
        let knobs = self.knobs.iter().filter(|knob| {
            knob.only_under
                .is_none_or(|is_it| phases.iter().any(|phase| is_it(&phase.main().procedure)))
        });
        let turned =
            knobs.flat_map(|knob| knob.choices.iter().map(|fix| with(plan, &knob.name, fix)));
        let is_own = |(path, _): &(String, String)| {
            OPERATORS_OWN.iter().chain(self.paths.operators_own).any(|own| path.starts_with(own))
                && !is_of_the_world(path, self.paths)
                && path != "kubernetes.kind"
        };
        let found = found.iter().filter(|fix| {
            !self.is_given && self.allows(fix) && fix.steps.iter().flatten().all(is_own)
        });
        let mut neighbours: Vec<Choices> = Vec::new();
        for neighbour in turned.chain(found.map(|fix| with(plan, &fix.title, fix))) {
            if neighbours.iter().chain([plan]).all(|known| in_place(known) != in_place(&neighbour))
            {
                neighbours.push(neighbour);
            }
        }
        neighbours
    }
}

fn class_name(value: &str) -> String {
    let short = value.rsplit('.').next().unwrap_or(value).to_lowercase().replace('-', "");
    short.trim_end_matches("assignor").to_owned()
}

/// A misspelt path would keep nothing, in silence.
fn check_kept(
    bench: &Bench,
    today: &Resolved,
    path: &str,
    listed: &[Knob],
) -> Result<(), Diagnostic> {
    let settings = listed.iter().flat_map(|knob| &knob.choices).flat_map(Fix::overrides);
    if settings.into_iter().any(|(known, _)| overlap(&known, path)) || today.value(path).is_some() {
        return Ok(());
    }
    let unknown =
        |why: &str| Diagnostic::new(format!("--keep {path} names no setting")).with_hint(why);
    let is_unknown = |text: &str| text.contains("unknown key") || text.contains("not a known");
    match bench.resolve(&vec![(path.to_owned(), "1".to_owned())]) {
        Err(error) if is_unknown(error.message()) => {
            Err(unknown(error.hint().unwrap_or(error.message())))
        }
        Ok(tried) => (tried
            .notes()
            .warnings
            .iter()
            .find(|warning| warning.path == path && is_unknown(&warning.message)))
        .map_or(Ok(()), |warning| Err(unknown(warning.hint.as_ref().unwrap_or(&warning.message)))),
        Err(_) => Ok(()),
    }
}

/// `plan` with `fix` for `knob`, in place of any choice that it wholly overrides.
fn with(plan: &Choices, knob: &str, fix: &Fix) -> Choices {
    let paths = fix.overrides();
    let is_overridden = |old: &Choice| {
        old.fix.overrides().iter().all(|(path, _)| paths.iter().any(|(new, _)| new == path))
    };
    let others = plan.iter().filter(|old| old.knob != knob && !is_overridden(old)).cloned();
    others.chain([Choice { knob: knob.to_owned(), fix: fix.clone() }]).collect()
}

/// The settings once all of `plan` is in place.
pub(super) fn in_place(plan: &Choices) -> Settings {
    Fix { steps: plan.iter().map(|choice| choice.fix.overrides()).collect(), ..Fix::default() }
        .overrides()
}
