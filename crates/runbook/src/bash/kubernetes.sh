kubectl() { command kubectl --context "$CONTEXT" --namespace "$NAMESPACE" --request-timeout=60s "$@"; }
pod_rows() { # SET: the name, revision, state and node of each pod, orphans too, highest ordinal first.
  kubectl get pods -o json | jq -r --arg set "${1#*/}-" '.items[] | .metadata as $m | select(.status.reason != "Evicted")
    | select($m.generateName | IN($set, "\($set)\($m.labels["pod-template-hash"])-"))
    | [$m.name, $m.labels["controller-revision-hash"] // "-", if $m.deletionTimestamp then "stopping" elif
      any(.status.conditions[]?; .type == "Ready" and .status == "True") then "ready" else "down" end, .spec.nodeName]
    | join(" ")' | sort -rV
}
pod_names() { local one; for one; do pod_rows "$one" | cut -d' ' -f1 || return; done; } # SET...
has_pods() { holds "$1" ".spec.replicas >= $2" >/dev/null || # SET COUNT
  fail "the forecast is for $2 pods of $1. Scale it up first, or correct the scenario."; }
check_tier() { local all; lines_of all pod_names "$2"; "$1" "$2" "${all[@]}"; } # GATES SET
is_gone() { local left; left=$(kubectl get pod --ignore-not-found -o name "$@") && [[ -z $left ]]; }
has_no_pods() { local left; left=$(pod_rows "$1") && [[ -z $left ]]; }
holds() { kubectl get "$1" -o json | jq -e ".status.observedGeneration == .metadata.generation and ($2)"; } # SET TEST
is_whole() { # SET [STATES]: it has all its pods and no more, each in one of these states.
  local states; states=$(pod_rows "$1" | jq -Rsc 'split("\n")[:-1] | map(split(" ")[2])') &&
    holds "$1" ".spec.replicas == ($states | length) and ($states - [${2:-\"ready\"}]) == []"
}
is_available() { is_whole "$1" && holds "$1" '(.status.availableReplicas // 0) == .spec.replicas'; }
is_rolled() { # SET. `kubectl rollout status` returns while old pods still run, so it is not the gate.
  holds "$1" '(.status.updatedReplicas // 0) >= .spec.replicas - (.spec.updateStrategy.rollingUpdate.partition // 0)' &&
    is_available "$1"
}
wait_until_rolled() { # PODS SET...: the controller does the work, and gets a gate's time for each pod.
  GATE_SECONDS=$((GATE_SECONDS * $1)) gate "every pod of ${*:2} to be replaced and available" for_all is_rolled "${@:2}"
}
scale_to() { change kubectl scale "$1" --replicas="$2"; }
size_found() { jq 'select(.spec.template).spec.replicas' "$STATE/${1#*/}.0.json"; }
stop_all() { # SET. `kubectl scale` returns at once, and OrderedReady would stop one pod at a time.
  local all; scale_to "$1" 0; lines_of all pod_names "$1"
  ((${#all[@]} == 0)) || change kubectl delete pod --ignore-not-found --wait=false "${all[@]}"
  gate "every pod of $1 to be gone" has_no_pods "$1"
}
old_pods() { # SET [STATE]: the pods that are not on its newest revision.
  local new; new=$(kubectl get "$1" -o 'jsonpath={.status.updateRevision}') || return
  ((!DRY_RUN)) || new=unknown
  pod_rows "$1" | awk -v new="$new" -v state="${2-}" -v past=" ${PAST[*]} " \
    '$2 != new && $3 ~ state && !index(past, " " $1 " ") {print $1}'
}
is_replaced() { local old PAST=(); old=$(old_pods "$1") && ! grep -xFf <(printf '%s\n' "${@:2}") <<<"$old"; }
replace_pods() { # SET POD...
  change kubectl delete pod --wait=false "${@:2}"; PAST+=("${@:2}")
  gate "${*:2} to stop" is_replaced "$@"
}
replace_broken() { # SET. An old pod that is down costs nothing to delete, and may never come up.
  local down; lines_of down old_pods "$1" down; ((${#down[@]} == 0)) || replace_pods "$1" "${down[@]}"
}
leader_last() { local all one; all=$(cat); one=$("$1") || return; grep -vxF "$one" <<<"$all" || echo "$all"; } # FINDER
leader_first() { local all one; all=$(cat); one=$("$1") || return; grep -xF "$one" <<<"$all"; grep -vxF "$one" <<<"$all" || :; }
replace_in_turn() { # SET GATES BATCH WAIT ORDER...: deletes a batch of old pods whenever the gates pass.
  local batch fresh old PAST=()
  replace_broken "$1"; lines_of fresh pod_names "$1"
  while :; do
    "$2" "$1" "${fresh[@]}"
    old=$(old_pods "$1"); [[ -z $old ]] || old=$("${@:5}" <<<"$old")
    mapfile -t -n "$3" batch < <(printf %s "$old")
    ((${#PAST[@]} == 0)) || ${AFTER_EACH:-:} "$1" "${fresh[*]}" "${batch[*]}"
    ((${#batch[@]})) || break
    ((${#PAST[@]} == 0)) || pause "$4"
    ${BEFORE_EACH:-:}; replace_pods "$1" "${batch[@]}"; fresh=("${batch[@]}")
  done
}
nodes_of() { local one; for one; do pod_rows "$one" || return; done | awk '$4 {print $4}' | sort -uV; } # SET...
drain_nodes() { # GATES WAIT SET...: all are cordoned first, so that no pod has to move twice.
  local nodes node cordoned list; list=$STATE/$(<"$STATE/step").nodes
  [[ -s $list ]] || nodes_of "${@:3}" >"$list"; mapfile -t nodes <"$list"
  for node in "${nodes[@]}"; do
    cordoned=$(kubectl get node "$node" -o 'jsonpath={.spec.unschedulable}')
    [[ $cordoned ]] || { to_restore change kubectl uncordon "$node"; change kubectl cordon "$node"; }
  done
  for node in "${nodes[@]}"; do
    change kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data --timeout="${GATE_SECONDS}s"
    "$1"; pause "$2" # `kubectl drain` returns before the replacements are Ready.
  done
  rm -f "$STATE/restore"; say "Empty and cordoned, for you to upgrade or remove: ${nodes[*]}"
}
