//! From one variant's settings to its simulation.

use rollcast_document::{Diagnostic, Node, Override};
use rollcast_import::System;
use rollcast_rollout::{Notes, Simulation, StrategyKind};

use crate::header::check_keys;
use crate::layers::Layers;
use crate::layout::LAYOUT;
use crate::{hash, models};

/// One variant at one point, ready to run.
pub struct Resolved {
    /// What runs.
    pub simulation: Box<dyn Simulation>,
    /// A fingerprint of the settings that shape a run.
    pub hash: String,
    /// What is rolled out.
    pub system: System,
    /// What is allowed but probably not meant, each with its place.
    pub warnings: Vec<String>,
    /// The made-up values that nobody has replaced.
    pub placeholders: Vec<Override>,
    settings: Node,
}

impl Resolved {
    /// The kind of the strategy of this name, if the scenario's system brings it.
    pub fn kind_of_strategy(&self, name: &str) -> Option<StrategyKind> {
        let mut own = self.simulation.own_strategies().iter();
        own.find(|own| own.name.eq_ignore_ascii_case(name)).map(|own| own.kind)
    }

    /// The assumed timings and the ignored settings.
    pub fn notes(&self) -> &Notes {
        self.simulation.notes()
    }

    /// The names of its namespaces or topics.
    pub fn group_names(&self) -> Vec<String> {
        self.simulation.group_names()
    }

    pub(crate) fn settings(&self) -> &Node {
        &self.settings
    }

    /// The value at `path`, if a layer sets one.
    pub fn value(&self, path: &str) -> Option<&Node> {
        LAYOUT.find(&self.settings, &path.parse().ok()?)
    }
}

pub(crate) fn build(settings: Node, placeholders: &[Override]) -> Result<Resolved, Diagnostic> {
    check_keys(&settings)?;
    let system = system_of(&settings)?;
    let layers = Layers { settings: &settings, system };
    let simulation = models::build(&layers)?;
    let mut warnings: Vec<String> =
        simulation.notes().warnings.iter().map(|w| layers.warning(w)).collect();
    warnings.dedup();
    let stands = |made_up: &&Override| match LAYOUT.find(&settings, &made_up.path) {
        Some(value) => !made_up.value.is_unset() && value.text() == made_up.value.text(),
        None => made_up.value.is_unset(),
    };
    let placeholders = placeholders.iter().filter(stands).cloned().collect();
    let hash = hash::fingerprint(&settings);
    Ok(Resolved { simulation, hash, system, warnings, placeholders, settings })
}

fn system_of(settings: &Node) -> Result<System, Diagnostic> {
    let blocks =
        settings.entries().iter().filter(|entry| !entry.node.is_null()).filter_map(|entry| {
            let system = [System::Pulsar, System::Kafka]
                .into_iter()
                .find(|system| system.key() == entry.key)?;
            Some((system, &entry.node))
        });
    let found: Vec<_> = blocks.collect();
    let filled: Vec<_> = found.iter().copied().filter(|(_, block)| !block.is_unset()).collect();
    match if filled.is_empty() { &found[..] } else { &filled[..] } {
        [(system, _)] => Ok(*system),
        [(first, _), (second, block), ..] => Err(block
            .error(format!(
                "a scenario has one system, but this has `{}` beside `{}`",
                second.key(),
                first.key()
            ))
            .with_hint("keep one of the two")),
        [] => Err(settings
            .error("the scenario has neither a `pulsar` nor a `kafka` block")
            .with_hint("add one, such as `pulsar: {brokers: 3}`; `rollcast example` shows more")),
    }
}
