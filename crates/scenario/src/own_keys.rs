//! The maps that `rollout` shares with the systems: faults, steps, the rollout and its phases.
//! Each reads its own keys of those, so only this file can tell that a key is nobody's.

use rollcast_document::{Diagnostic, Node, keys_of, suggest};
use rollcast_import::System;
use rollcast_rollout::config::{ActionConfig, OnDelete, PhaseConfig, RolloutConfig};
use rollcast_rollout::{Model, OwnKeys};
use serde::de::DeserializeOwned;

/// The keys that one system adds.
pub(crate) struct Vocabulary {
    pub(crate) system: System,
    pub(crate) actions: &'static [&'static str],
    pub(crate) procedures: &'static [&'static str],
    pub(crate) on_delete: &'static [&'static str],
}

/// Refuses a key that no system has, and an action of another one than `system`. Options for
/// another system's strategies are passed over, like those for any strategy that is not followed.
pub(crate) fn check(settings: &Node, system: System, all: &[Vocabulary]) -> Result<(), Diagnostic> {
    let with = |shared: &'static [&'static str],
                own: fn(&Vocabulary) -> &'static [&'static str]| {
        let mut keys = shared.to_vec();
        keys.extend(all.iter().flat_map(own).filter(|key| !shared.contains(key)));
        keys
    };
    let items = |list: &'static str| {
        settings
            .items_at(list)
            .iter()
            .enumerate()
            .map(move |(place, item)| (format!("{list}[{place}]"), item))
    };
    let rollout =
        settings.get("rollout").map(|node| (("rollout".into(), node), keys_of::<RolloutConfig>()));
    let phases = items("rollout.phases").map(|phase| (phase, keys_of::<PhaseConfig>()));
    for ((path, node), shared) in rollout.into_iter().chain(phases) {
        node.check_keys(&path, &with(shared, |own| own.procedures))?;
        if let Some(on_delete) = node.get("on_delete") {
            let keys = with(keys_of::<OnDelete>(), |own| own.on_delete);
            on_delete.check_keys(&format!("{path}.on_delete"), &keys)?;
        }
    }
    let own = all.iter().filter(|own| own.system == system).flat_map(|own| own.actions);
    for (path, action) in items("faults").chain(items("rollout.steps")) {
        action.check_keys(&path, &with(keys_of::<ActionConfig>(), |own| own.actions))?;
        for other in all.iter().filter(|other| other.system != system) {
            let is_set =
                |key: &&'static str| Some((*key, action.get(key).filter(|node| !node.is_unset())?));
            if let Some((key, node)) = other.actions.iter().find_map(is_set) {
                let known = keys_of::<ActionConfig>().iter().chain(own).copied();
                let message = format!("{path}: only {:?} has `{key}`", other.system);
                return Err(node.error(message).with_hint(suggest("", known)));
            }
        }
    }
    Ok(())
}

pub(crate) fn read<M>(settings: &Node) -> Result<OwnKeys<M>, Diagnostic>
where
    M: Model<Actions: DeserializeOwned, Procedures: DeserializeOwned>,
{
    fn at<T: DeserializeOwned + Default>(settings: &Node, path: &str) -> Result<T, Diagnostic> {
        let node = path.split('.').try_fold(settings, Node::get);
        node.map_or(Ok(T::default()), |node| node.read(path))
    }
    Ok(OwnKeys {
        faults: at(settings, "faults")?,
        rollout: at(settings, "rollout")?,
        steps: at(settings, "rollout.steps")?,
        phases: at(settings, "rollout.phases")?,
    })
}
