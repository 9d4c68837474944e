# What does scaling from three pods to five cost, and how many partitions move?
version: 1
name: kafka-scale-out
kafka:
  replicas: 3
  topics:
    - {name: orders, partitions: 30, msg_rate: 3000}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app: {commit: after-batch}
  timing: {startup: {median: 20s, p99: 35s}, shutdown: 2s, batch: 5ms, record: 0.5ms, assign: 100ms}
kubernetes:
  timing: {schedule: 3s}
rollout:
  to: {kafka.replicas: 5}           # only the size changes, so no pod restarts
variants:
  cooperative:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
  kip-848:
    kafka.consumer.group.protocol: consumer
    kafka.consumer.partition.assignment.strategy: null
