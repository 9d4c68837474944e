//! The new revision as a rollout: what it changes, and whose pods it replaces.

use rollcast_document::{Diagnostic, Node, Origin, Override};
use rollcast_import::{Files, Import, Tier, Warning};

use super::changes;
use super::tree::to_tree;
use crate::layout::LAYOUT;

/// Changing one of these takes a migration, not a rollout.
const FIXED: [&str; 8] = [
    "kubernetes.kind",
    "pulsar.metadata_store",
    "tiers.zookeeper.replicas",
    "tiers.bookies.separate_session",
    "tiers.brokers.replicas",
    "tiers.brokers.controllers",
    "tiers.brokers.storage",
    "tiers.controllers.replicas",
];
/// The model has one value of each of these for a whole run.
const CLUSTER_WIDE: [&str; 8] = [
    "autoscaler",
    "pulsar.metadata.",
    "kafka.release",
    "kafka.broker.group.",
    "kafka.broker.consumer.",
    "kafka.producer.",
    "tiers.brokers.racks",
    "tiers.brokers.reachable_when",
];

/// What the files make beneath a scenario's own keys.
pub(crate) struct Beneath {
    pub(crate) layer: Node,
    /// What the new revision changes, if there is one.
    pub(crate) changes: Vec<Override>,
    pub(crate) warnings: Vec<String>,
}

impl Beneath {
    pub(crate) fn nothing(origin: &Origin) -> Self {
        Self { layer: Node::map([], origin), changes: Vec::new(), warnings: Vec::new() }
    }

    /// The rollout from `running` to `new`, which is what `files` ask for. They are `listed` there.
    pub(crate) fn add_revision(
        &mut self,
        running: &Import,
        new: &Import,
        files: &Files,
        listed: &Origin,
    ) -> Result<(), Diagnostic> {
        let is_news = |warning: &&Warning| {
            !files.is_observed(&warning.origin)
                && running.warnings.iter().all(|given| given.text != warning.text)
        };
        self.warnings.extend(new.warnings.iter().filter(is_news).map(ToString::to_string));
        let changes = changes::between(running, new, files, listed);
        let fixed =
            changes.iter().find(|(path, _)| FIXED.iter().any(|fixed| path.ends_with(fixed)));
        let fixed = fixed.map(|(path, value)| value.error(format!("no rollout changes `{path}`")));
        let other_tiers = || Diagnostic::new("no rollout adds or removes a tier").at(listed);
        if let Some(warning) = fixed
            .or((running.tiers() != new.tiers() && new.tiers().len() + running.tiers().len() > 2)
                .then(other_tiers))
        {
            self.warnings.push(
                warning.with_hint("the forecast is of a later rollout of the new files").one_line(),
            );
            self.layer = to_tree(new)?;
            return Ok(());
        }
        let has_brokers = new.tiers().contains(&Tier::KafkaBrokers);
        let is_wide = |(path, _): &(String, Node)| {
            CLUSTER_WIDE.iter().any(|start| path.starts_with(start))
                || path.starts_with("kafka.broker.") && !has_brokers
        };
        let (mut wide, changes): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_wide);
        wide.extend(changes::of_replication(running, new, listed));
        for (path, value) in wide {
            let warning =
                value.error(format!("the forecast has the new `{path}` in place from its start"));
            self.warnings.push(warning.one_line());
            self.set(&path, value)?;
        }
        let to = Node::map(changes.iter().map(|(path, value)| (&**path, value.clone())), listed);
        self.changes = Override::from_map(&to)?;
        self.set("rollout.to", to)?;
        for strategy in new.under("rollout.strategy").chain(new.under("rollout.strategies")) {
            self.set(&strategy.path, strategy.value.clone())?;
        }
        self.roll_what_changes(running, new, listed)
    }

    fn set(&mut self, path: &str, value: Node) -> Result<(), Diagnostic> {
        LAYOUT.apply(&mut self.layer, &Override::new(path, value)?)
    }

    fn roll_what_changes(
        &mut self,
        running: &Import,
        new: &Import,
        listed: &Origin,
    ) -> Result<(), Diagnostic> {
        let tiers = running.tiers();
        let templates = |tier: &Tier| running.templates.get(tier).zip(new.templates.get(tier));
        let is_replaced =
            |tier: &Tier| templates(tier).is_some_and(|(old, new)| old.pods != new.pods);
        let is_reconfigured =
            |tier: &Tier| templates(tier).is_some_and(|(old, new)| old.settings != new.settings);
        let is_resized = |tier: &Tier| running.text(&tier.replicas()) != new.text(&tier.replicas());
        let those = |is_so: &dyn Fn(&Tier) -> bool| -> Vec<Tier> {
            tiers.iter().copied().filter(is_so).collect()
        };
        let (replaced, waiting) =
            (those(&is_replaced), those(&|tier| is_reconfigured(tier) && !is_replaced(tier)));
        for tier in &waiting {
            let name = tier.name();
            let forecast = match replaced.is_empty() {
                true => "the forecast is of the restart that puts them into effect",
                false => "they take effect at some later restart",
            };
            self.warnings.push(format!(
                "{listed}: the new settings of the {name} restart no pod by themselves; {forecast}"
            ));
        }
        let restarted = if replaced.is_empty() { waiting } else { replaced };
        let rolled = those(&|tier| restarted.contains(tier) || is_resized(tier));
        // By default a change of size alone replaces no pod, and a new image is no setting.
        if rolled == restarted && rolled.iter().any(is_resized) {
            self.set("rollout.revision", Node::scalar("new", listed))?;
        }
        if tiers.len() < 2 || tiers.iter().any(|tier| templates(tier).is_none()) {
            return Ok(());
        }
        if rolled.is_empty() {
            // A mounted or a given file of settings is in no template.
            let is_setting = |change: &Override| {
                change.path.root() != "tiers" && change.path.root() != "kubernetes"
            };
            let main = tiers.iter().find(|tier| tier.is_main());
            if let Some(main) = main.filter(|_| self.changes.iter().any(is_setting)) {
                return self
                    .set("rollout.tiers", Node::list([Node::scalar(main.name(), listed)], listed));
            }
            self.warnings.push(format!("{listed}: the new files change no pod, so nothing rolls"));
            self.changes.clear();
            return self.set("rollout.strategy", Node::scalar("none", listed));
        }
        self.set(
            "rollout.tiers",
            Node::list(rolled.iter().map(|tier| Node::scalar(tier.name(), listed)), listed),
        )
    }
}
