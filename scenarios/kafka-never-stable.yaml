# Can stopping every pod at once cost less than a rolling update?
#
# Each start and each stop begins a rebalance, and with slow callbacks they come faster than rebalances
# end. Reported in broadway_kafka, issue 109, and DependencyTrack/helm-charts, pull request 162.
version: 1
name: kafka-never-stable
kafka:
  replicas: 12
  topics:
    - {name: events, partitions: 48, msg_rate: 1200}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app: {commit: after-batch}
  timing: {startup: {min: 4s, max: 8s}, shutdown: 1s, batch: 5ms, record: 1ms, revoke: 500ms, assign: 1500ms}
kubernetes:
  kind: Deployment
  maxSurge: 1
  maxUnavailable: 1
  terminationGracePeriodSeconds: 60
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: {min: 2s, max: 4s}}
variants:
  recreate: {rollout.strategy: recreate}
  no-initial-delay: {kafka.broker.group.initial.rebalance.delay.ms: 0}    # it applies to an empty group only
