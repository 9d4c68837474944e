use std::path::Path;

use crate::load_in;

#[test]
fn a_fault_in_any_layer_names_its_line_and_a_remedy() {
    for (line, remedy) in [
        ("kubernets: {}", "did you mean `kubernetes`?"),
        ("kubernetes.kind: Deployment", "nest it"),
        ("kubernetes: {minReadySecond: 5}", "did you mean `minReadySeconds`?"),
        ("kubernetes: {readinessProbe: {periodSeconds: 0}}", "from 1"),
        ("horizon: 30", "30s"),
        ("horizon: 9999y", "a year or less"),
        ("runs: 0", "use 1 to"),
        ("version: 2", "version: 1"),
        ("pulsar: {brokers: 3}", "keep one"),
        ("traffic: {scale: .nan}", "a finite number"),
        ("faults: [{at: 1s, kill: consumer-9}]", "consumer-"),
        ("rollout: {strategy: rolling}", "did you mean `rolling-update`?"),
        ("rollout: {to: {horizon: 1h}}", "kubernetes, kafka"),
        ("rollout: {phases: [{}, {to: {kafka.replicaz: 2}}]}", "did you mean `replicas`?"),
        ("pods: {consumer-1: {kafka.timing.batch: 8}}", "8s"),
        ("variants: {v: {kafka.consumer.heartbeat.interval.ms: 90000}}", "in the variant `v`"),
        ("variants: {v: {kafak.replicas: 2}}", "did you mean `kafka`?"),
        ("variants: {v: {seed: 2}}", "top level"),
        ("variants: {base: {}}", "another name"),
        ("variants: {v: {kafka.consumer.group.instance.id: ${POD_NAME}}}", "needs quotes"),
        ("from: [nowhere.yaml]", "relative to the scenario"),
    ] {
        let error =
            load_in(Path::new(""), &format!("kafka: {{replicas: 2}}\n{line}\n"), &[]).unwrap_err();
        let text = error.to_string();
        assert!(
            text.starts_with("test.yaml:2: ") && text.contains(line) && text.contains(remedy),
            "{text}"
        );
    }
}

#[test]
fn a_fault_in_an_argument_names_the_argument() {
    let error = load_in(Path::new(""), "kafka: {}", &["kafka.replicas=-1"]).unwrap_err();
    assert!(error.to_string().starts_with("--set kafka.replicas=-1: "), "{error}");
}

#[test]
fn what_is_no_scenario_points_to_import() {
    for text in ["", "- a", "apiVersion: v1\nkind: Pod", "loadBalancerEnabled=true"] {
        assert!(
            load_in(Path::new(""), text, &[]).unwrap_err().to_string().contains("rollcast import"),
            "{text}"
        );
    }
}

#[test]
fn too_many_listed_bundles_or_rates_are_refused_before_the_file_is_parsed() {
    for (key, item) in
        [("bundles", "0x0_0x1 "), ("partition_rates", "1,"), ("partition_rates", "- 1\n")]
    {
        let unparsable = format!("{key}: [\n{}", item.repeat(2_000_001));
        let error = load_in(Path::new(""), &unparsable, &[]).unwrap_err().to_string();
        assert!(error.starts_with("test.yaml: it lists more"), "{error}");
    }
}
