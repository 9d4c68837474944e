say() { printf '%(%T)T %s\n' -1 "$*" >&2; }
fail() { say "Stopped: $*"; exit 1; }
change() { if ((DRY_RUN)); then say "Would run: $*"; else say "Running: $*"; "$@" >&2; fi; }
pause() { ((DRY_RUN)) || { sleep "$1" &>/dev/null & wait $!; }; }
lines_of() { local out; out=$("${@:2}") || return; mapfile -t "$1" < <(printf %s "$out"); } # ARRAY COMMAND...
for_all() { local one; for one in "${@:2}"; do "$1" "$one" || return; done; } # TEST ITEM...
gate() { # WHAT COMMAND...: tries the command until it passes, or stops the script.
  local deadline=$((SECONDS + GATE_SECONDS))
  if ((DRY_RUN)); then say "Would wait for $1."; return; else say "Waiting for $1."; fi
  until ("${@:2}") >/dev/null 2>"$STATE/gate.log"; do # In a subshell, or Ctrl-C's messages would go there too.
    ((SECONDS < deadline)) || { tail -n 5 "$STATE/gate.log" >&2; fail "waited $GATE_SECONDS s for $1."; }
    sleep "$POLL_SECONDS"
  done
}
to_restore() { echo "${*@Q}" >>"$STATE/restore"; } # COMMAND...: kept on disk, so that it outlives even SIGKILL.
restore() { # Puts back every setting that was paused.
  local commands=() line; [[ ! -f $STATE/restore ]] || mapfile -t commands <"$STATE/restore"
  for line in "${commands[@]}"; do
    eval "$line" || { sleep 5; eval "$line"; } || { say "Not restored. Run again, or see $STATE/restore"; return 1; }
  done
  rm -f "$STATE/restore"
}
finish() {
  local status=$?; trap '' INT TERM HUP PIPE; restore || status=1
  if ((DRY_RUN)); then rm -rf "$STATE"; elif [[ -f $STATE/step ]]; then
    say "Step $(<"$STATE/step") is unfinished. To go on, run the same command again. To roll back: $0 --rollback"
    say "Until then, a workload under RollingUpdate rolls on by itself, and one under OnDelete stays as it is."
  fi
  exit "$status"
}
main() {
  DRY_RUN=0 FILES=()
  local back=0 word step=1 kept=${STATE:=runbook-$(cksum <<<"$CONTEXT $NAMESPACE ${WORKLOADS[*]}" | cut -d' ' -f1)}
  for word; do case $word in --dry-run) DRY_RUN=1 ;; --rollback) back=1 ;; *) FILES+=("$word") ;; esac; done
  ((back || ${#FILES[@]} == FILE_COUNT)) || fail "give $FILE_COUNT file(s), or --rollback. The top of $0 says more."
  if ((DRY_RUN)); then STATE=$(mktemp -d); [[ ! -d $kept ]] || cp -R "$kept/." "$STATE"; else mkdir -p "$STATE"; fi
  ((!back)) || [[ -f $STATE/${WORKLOADS[0]#*/}.0.json ]] || fail "$kept holds nothing to roll back to."
  trap finish EXIT; trap 'exit 130' INT TERM HUP
  say "Context $CONTEXT, namespace $NAMESPACE. Progress is kept in $kept."; look_around
  if [[ -f $STATE/step ]]; then step=$(<"$STATE/step"); elif ((back)); then step=$STEPS; else
    ((!CHECK_FIRST)) || { DRY_RUN=0 GATE_SECONDS=$((GATE_SECONDS < 60 ? GATE_SECONDS : 60)) check_all; check_sizes; }
    rm -f "$STATE"/*.{json,shipped,nodes} "$STATE/back"; save_all
  fi
  if ((back)); then touch "$STATE/back"; elif [[ -f $STATE/back ]]; then fail "a rollback is under way."; fi
  for (( ; step >= 1 && step <= STEPS; step += back ? -1 : 1)); do
    echo "$step" >"$STATE/step"
    if ((back)); then say "Undoing step $step."; "undo_$step"; else say "Step $step of $STEPS."; "step_$step"; fi
  done
  restore; rm "$STATE/step"
  if ((DRY_RUN)); then say "Dry run: nothing was changed."
  elif ((back)); then rm -f "$STATE"/*.json; say "Rolled back. Revert your manifests or Helm release too."; else say "Done. $AFTERWARDS"; fi
}
