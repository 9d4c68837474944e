# Is the grace period long enough for a Spring listener to finish its batch and leave?
#
# The hook, the shutdown and the batch in hand share the default 30 s. A pod that is killed neither
# commits nor leaves.
version: 1
name: kafka-short-grace
kafka:
  replicas: 4
  topics:
    - {name: payments, partitions: 12, msg_rate: 20}
  app:
    commit: after-batch
    shutdown_phase_timeout: 30s     # spring.lifecycle.timeout-per-shutdown-phase
    ready_when: joined
  timing: {startup: 25s, shutdown: 15s, batch: 2s, record: 60ms}
kubernetes:
  terminationGracePeriodSeconds: 30
  preStop: {sleep: 15s}
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: 3s}
variants:
  longer-grace: {kubernetes.terminationGracePeriodSeconds: 75}
  no-hook: {kubernetes.preStop: null}
