use rollcast_kube::{Cluster, Command, Kind, RevisionId, Update};

/// The `kubectl` commands that `command` stands for, before it takes effect.
pub(crate) fn kubectl(command: Command, pods: &Cluster) -> Vec<Vec<String>> {
    let (kind, field) = match pods.catalog().template(RevisionId(0)).kind {
        Kind::StatefulSet => ("statefulset", "updateStrategy"),
        Kind::Deployment => ("deployment", "strategy"),
    };
    let line = |words: &[&str]| ["kubectl"].iter().chain(words).map(|&word| word.into()).collect();
    let apply = |set, revision: RevisionId| {
        line(&["apply", "-f", &format!("{}-revision-{}.yaml", pods.set_name(set), revision.0)])
    };
    let scale = |set, replicas| {
        line(&["scale", kind, &pods.set_name(set), &format!("--replicas={replicas}")])
    };
    match command {
        Command::Apply(set, revision, Update::Recreate) if kind == "statefulset" => {
            vec![scale(set, 0), apply(set, revision), scale(set, pods.sets()[set].replicas)]
        }
        Command::Apply(set, _, Update::OnDelete) if kind == "deployment" => {
            vec![line(&["rollout", "pause", kind, &pods.set_name(set)])]
        }
        Command::Apply(set, revision, update) => {
            let strategy = match update {
                Update::Rolling => r#"{"type":"RollingUpdate"}"#,
                Update::OnDelete => r#"{"type":"OnDelete","rollingUpdate":null}"#,
                Update::Recreate => r#"{"type":"Recreate","rollingUpdate":null}"#,
            };
            let patch = format!(r#"{{"spec":{{"{field}":{strategy}}}}}"#);
            vec![line(&["patch", kind, &pods.set_name(set), "-p", &patch]), apply(set, revision)]
        }
        Command::Partition(set, partition) => {
            let rolling =
                format!(r#""type":"RollingUpdate","rollingUpdate":{{"partition":{partition}}}"#);
            let patch = format!(r#"{{"spec":{{"{field}":{{{rolling}}}}}}}"#);
            vec![line(&["patch", kind, &pods.set_name(set), "-p", &patch])]
        }
        Command::Scale(set, replicas) => vec![scale(set, replicas)],
        Command::Create(set, revision, replicas) => {
            vec![apply(set, revision), scale(set, replicas)]
        }
        Command::Orphan(set) => {
            vec![line(&["delete", kind, &pods.set_name(set), "--cascade=orphan"])]
        }
        Command::Delete(pod) => vec![line(&["delete", "pod", pods.pod_name(pod), "--wait=false"])],
        // A refused eviction is retried by the same command.
        Command::Evict(pod) if !pods.may_evict(pod) => Vec::new(),
        Command::Evict(pod) => {
            let node = format!("node-of-{}", pods.pod_name(pod));
            vec![line(&["drain", &node, "--ignore-daemonsets", "--delete-emptydir-data"])]
        }
    }
}
