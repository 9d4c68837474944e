# Why does a single-replica rollout never finish when Ready means having a partition?
#
# One replica allows no pod to be unavailable, and the old pod keeps the only partition. Reported in
# sentry-kubernetes/charts, issue 2238.
version: 1
name: kafka-ready-deadlock
horizon: 1h
kafka:
  replicas: 1
  topics:
    - {name: events, partitions: 1, msg_rate: 50}
  consumer:
    partition.assignment.strategy: CooperativeStickyAssignor
  app: {commit: after-batch, ready_when: assigned}
  timing: {startup: 15s, shutdown: 2s, batch: 5ms, record: 1ms}
kubernetes:
  kind: Deployment
  startupProbe: {periodSeconds: 10, failureThreshold: 12}
  timing: {schedule: 3s}
variants:
  recreate: {rollout.strategy: recreate}
  one-unavailable: {kubernetes.maxUnavailable: 1}
