# What does it cost to move a running group from Range to cooperative, or to KIP-848?
#
# From a list without CooperativeSticky the move takes two bounces: add it, then drop Range. The
# consumer protocol takes one, because the broker converts the group while it runs.
version: 1
name: kafka-migration
kafka:
  replicas: 6
  topics:
    - {name: orders, partitions: 24, msg_rate: 2400}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app: {commit: after-batch, ready_when: joined}
  timing: {startup: 20s, shutdown: 2s, batch: 5ms, record: 0.5ms}
kubernetes:
  readinessProbe: {periodSeconds: 5}
  minReadySeconds: 10
  timing: {schedule: 3s}
variants:                           # the base is a plain restart, for comparison
  to-cooperative:
    rollout.phases:
      - to: {kafka.consumer.partition.assignment.strategy: [CooperativeStickyAssignor, RangeAssignor]}
      - to: {kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor}
  to-kip-848:
    rollout.to:
      kafka.consumer.group.protocol: consumer
      kafka.consumer.partition.assignment.strategy: null
