//! Keeps credentials out of the commands that a result repeats.

use std::sync::Arc;

use rollcast_document::{Node, Override, Step, Value, looks_secret};

/// The `PATH=VALUE` of a `--set` without its credentials, which no model reads. `None` if that is
/// all that it sets.
pub(crate) fn shareable(set: &str, ignored: &[String]) -> Option<String> {
    let mut change = Override::parse(set).ok()?;
    let whole = change.to_string();
    let keys = change.path.0.iter().filter_map(|step| match step {
        Step::Key(key) => Some(key.to_string()),
        _ => None,
    });
    let kept = prune(&mut keys.collect(), &mut change.value, ignored);
    kept.then(|| Some(change.to_string()).filter(|pruned| *pruned != whole).unwrap_or(set.into()))
}

/// Removes the credentials within `node`, and says whether the node itself may stay.
fn prune(keys: &mut Vec<String>, node: &mut Node, ignored: &[String]) -> bool {
    // The first two keys name a block, a pod or a variant. Only a real system's settings lie deeper.
    let setting = keys.get(2..).unwrap_or_default().join(".");
    if looks_secret(&setting) || ignored.contains(&keys.join(".")) {
        return false;
    }
    match &mut node.value {
        Value::Map(entries) => Arc::make_mut(entries).retain_mut(|entry| {
            let depth = keys.len();
            keys.extend(entry.key.split('.').map(String::from));
            let kept = prune(keys, &mut entry.node, ignored);
            keys.truncate(depth);
            kept
        }),
        Value::List(items) => Arc::make_mut(items).retain_mut(|item| prune(keys, item, ignored)),
        _ => {
            let is_name = setting.is_empty() || setting == "name";
            return is_name || !node.text().is_some_and(looks_secret);
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_credentials_go() {
        let ignored = ["kafka.consumer.bootstrap.servers".to_owned()];
        for (set, left) in [
            ("kafka.consumer.ssl.key.password=hunter2", None),
            ("kafka.consumer.bootstrap.servers=me:hunter2@kafka", None),
            ("pulsar.conf.brokerClientAuthenticationParameters=token:abc", None),
            ("rollout.to={kafka.consumer.sasl.jaas.config: x, a: 1}", Some("rollout.to={a: 1}")),
        ] {
            assert_eq!(shareable(set, &ignored).as_deref(), left);
        }
        for set in ["kafka.topics=[{name: tokens}]", "kafka.topics[tokens].msg_rate=5"] {
            assert_eq!(shareable(set, &ignored).as_deref(), Some(set));
        }
    }
}
