//! Pods by the names that the user's cluster gives them. A scenario and its fixes keep the model's.

use rollcast_ledger::{TierId, Timeline};
use rollcast_rollout::StrategyKind;
use rollcast_scenario::Resolved;

use crate::result::Variant;

/// For each tier whose workload has a name: what the model's pods start with, and the user's.
pub(crate) struct PodNames(Vec<(String, String)>);

impl PodNames {
    pub(crate) fn of(resolved: &Resolved) -> Self {
        let text = |path: &str| resolved.value(path).and_then(|node| node.text());
        let named = resolved.simulation.tiers().into_iter().filter_map(|tier| {
            let name = tier.kind.name;
            let block =
                if tier.id == TierId::MAIN { String::new() } else { format!("tiers.{name}.") };
            // An operator names its pods after a node pool, and the scenario has only the cluster's name.
            let strategy = text(&format!("rollout.strategies.{name}")).or(text("rollout.strategy"));
            let kind = strategy.and_then(|name| resolved.kind_of_strategy(name));
            let is_operators = tier.id != TierId::MAIN && kind == Some(StrategyKind::Operator);
            let own = text(&format!("{block}kubernetes.name")).filter(|_| !is_operators)?;
            Some((format!("{}-", tier.kind.pod_prefix), format!("{own}-")))
        });
        Self(named.collect())
    }

    pub(crate) fn put_in_variant(&self, variant: &mut Variant) {
        variant.findings.iter_mut().for_each(|finding| self.put_in(&mut finding.message));
        let reworded = |(mut what, runs)| {
            self.put_in(&mut what);
            (what, runs)
        };
        variant.waiting_for =
            std::mem::take(&mut variant.waiting_for).into_iter().map(reworded).collect();
    }

    pub(crate) fn put_in_timeline(&self, timeline: &mut Timeline) {
        for pod in timeline.pod_names.ids().collect::<Vec<_>>() {
            self.put_in(&mut timeline.pod_names[pod]);
        }
        timeline.notes.iter_mut().for_each(|note| self.put_in(&mut note.text));
        timeline.commands.iter_mut().for_each(|(_, command)| self.put_in(command));
    }

    /// Only a whole word is a pod's name: `shop/broker-1` is a namespace.
    fn put_in(&self, text: &mut String) {
        let word = |word: &str| {
            let (name, rest) = word.split_at(
                word.trim_end_matches([' ', ',', '.', ':', ';', ')']).trim_end_matches("'s").len(),
            );
            let renamed = self.0.iter().find_map(|(model, own)| {
                let ordinal =
                    name.strip_prefix(model).filter(|ordinal| ordinal.parse::<u32>().is_ok())?;
                Some(format!("{own}{ordinal}{rest}"))
            });
            renamed.unwrap_or_else(|| word.to_owned())
        };
        if !self.0.is_empty() {
            *text = text.split_inclusive([' ', '(']).map(word).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_of_pods_change() {
        let mut text =
            "broker-1's shop/broker-2 goes to broker-10, not broker-x (broker-3).".to_owned();
        PodNames(vec![("broker-".into(), "eu-broker-".into())]).put_in(&mut text);

        assert_eq!(
            text,
            "eu-broker-1's shop/broker-2 goes to eu-broker-10, not broker-x (eu-broker-3)."
        );
    }
}
