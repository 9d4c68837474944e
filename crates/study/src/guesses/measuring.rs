//! Where an operator finds the true value of a guess.

use rollcast_scenario::Resolved;

/// For any system, by the end of a guess's path.
const WAYS: [(&str, &str); 4] = [
    (".startup", "Import `kubectl get pods -o json` or a pod's log to measure it."),
    (".schedule", "Import `kubectl get pods -o json` to measure it."),
    (".shutdown", "Time a pod from SIGTERM to its exit, in its log."),
    ("].msg_rate", "Import the cluster's metrics to measure it."),
];

/// How to measure the value at `path`, as a sentence.
pub(super) fn how_to_measure(path: &str, resolved: &Resolved) -> &'static str {
    let known = resolved
        .simulation
        .paths()
        .measured_by
        .iter()
        .chain(&WAYS)
        .find(|(end, _)| path.ends_with(end));
    known.map_or("Measure it in a rehearsal, and set it in the scenario.", |(_, way)| way)
}
