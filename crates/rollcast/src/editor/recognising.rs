//! Tells a scenario from the files that one is imported from.

use std::sync::Arc;

use rollcast_document::parse_one;
use rollcast_scenario::{Scenario, Source, schema};

/// An umbrella chart's values can have a `pulsar` or `kafka` key too, and nothing else.
pub(super) fn is_scenario(source: &Source) -> bool {
    let copy = || Source::new(source.name(), source.text());
    let Ok(root) = parse_one(&Arc::new(copy())) else { return false };
    let has = |keys: &[&str]| keys.iter().any(|key| root.get(key).is_some());
    let schema = schema();
    let fits =
        root.entries().iter().all(|entry| schema["properties"].get(entry.key.as_str()).is_some());
    has(&["pulsar", "kafka", "from"])
        && (has(&["variants", "checks"])
            || fits
                && (has(&["from", "version", "rollout", "runs"])
                    || Scenario::from_files(copy(), &[], &[]).is_ok()))
}
