# What does a rolling restart cost under eager, cooperative, static and KIP-848 membership?
#
# The rebalance callbacks are free here. Eager members then pause for tens of milliseconds, and the
# alternatives have little to save. See kafka-costly-callbacks for the opposite case.
version: 1
name: kafka-protocols
kafka:
  replicas: 6
  topics:
    - {name: orders, partitions: 24, msg_rate: 2400}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app:
    ready_when: joined              # with the probe below, one pod restarts at a time
  timing:
    startup: {median: 20s, p99: 35s}
    shutdown: 2s
    batch: 5ms
    record: 0.5ms
    revoke: 0s
    assign: 0s
kubernetes:
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: {median: 3s, p99: 10s}}
variants:
  cooperative:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
  static:                           # no rebalance, but nobody covers for the restarting pod
    kafka.consumer.group.instance.id: ${POD_NAME}
    kafka.consumer.session.timeout.ms: 120000
  kip-848:
    kafka.consumer.group.protocol: consumer
    kafka.consumer.partition.assignment.strategy: null
checks:
  - max_delay_seconds.p95 < 60
  - lost_messages.max < 1
