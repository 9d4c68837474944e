strimzi_objects() { # KINDS: those of the cluster.
  kubectl get "$1" -o json | jq --arg name "${KAFKA#*/}" '.items[] | select((.metadata.labels["strimzi.io/cluster"] // .metadata.name) == $name)'
}
save_strimzi() { # NUMBER: keeps the Kafka resource and its node pools, for a rollback.
  strimzi_objects kafkas.kafka.strimzi.io,kafkanodepools.kafka.strimzi.io |
    jq 'del(.status) | .metadata |= {name, namespace, labels, annotations}' >"$STATE/${KAFKA#*/}.$1.json"
}
has_nodes() { # ROLE COUNT: by the node pools, or by the Kafka resource if it has none.
  strimzi_objects kafkas.kafka.strimzi.io,kafkanodepools.kafka.strimzi.io | jq -es --arg role "$1" --argjson count "$2" '
    map(select(.kind == "KafkaNodePool").spec) as $pools | $count <= if $pools != [] then $pools | map(select(.roles | index($role)).replicas) | add
    else .[0].spec[{broker: "kafka", controller: "zookeeper"}[$role]].replicas end' >/dev/null ||
    fail "the forecast is for $2 $1s in $KAFKA. Scale it up first, or correct the scenario."
}
is_reconciled() { # The operator has seen every change, and every pod is on its newest revision and Ready.
  strimzi_objects kafkas.kafka.strimzi.io,kafkanodepools.kafka.strimzi.io,strimzipodsets.core.strimzi.io | jq -es '
    any(.kind == "Kafka" and any(.status.conditions[]?; .type == "Ready" and .status == "True")) and
    all(.status.observedGeneration == .metadata.generation and .status.currentPods == .status.pods and .status.readyPods == .status.pods)'
}
strimzi_gates() {
  gate "Strimzi to finish with $KAFKA" is_reconciled
  gate "every replica to be in sync" are_isrs_full; gate "every voter to catch up" are_voters_caught_up
}
strimzi_roll() { # SOURCE NUMBER PODS: the operator restarts each pod when that is safe, and gets a gate's time for each.
  local objects new; objects=$(objects_of "$1")
  while read -r new; do # A patch of the whole spec also removes the keys that have gone.
    change kubectl patch "$(jq -r '"\(.kind | ascii_downcase)s.kafka.strimzi.io/\(.metadata.name)"' <<<"$new")" --type=json \
      --patch-file=/dev/stdin < <(jq '[{op: "add", path: "/spec", value: .spec}]' <<<"$new")
  done < <(jq -c --arg name "${KAFKA#*/}" 'select((.kind | IN("Kafka", "KafkaNodePool")) and
    (.metadata.labels["strimzi.io/cluster"] // .metadata.name) == $name)' <<<"$objects")
  save_strimzi "$2"; GATE_SECONDS=$((GATE_SECONDS * $3)) strimzi_gates
}
