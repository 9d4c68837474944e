//! The places in a scenario whose keys are not its own.

use rollcast_document::Layout;

pub(crate) const LAYOUT: Layout = Layout {
    native_maps: &[
        &["pulsar", "conf"],
        &["kafka", "consumer"],
        &["kafka", "broker"],
        &["kafka", "producer"],
        &["tiers", "bookies", "conf"],
        &["tiers", "zookeeper", "conf"],
    ],
    override_maps: &[
        &["rollout", "to"],
        &["rollout", "phases", "*", "to"],
        &["rollout", "steps", "*", "with"],
        &["faults", "*", "with"],
        &["pods", "*"],
        &["variants", "*"],
        &["placeholders"],
    ],
};
