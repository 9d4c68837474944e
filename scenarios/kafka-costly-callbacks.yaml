# Which protocol suits consumers that load state for each partition that they gain?
#
# Every eager rebalance now costs each member a flush and a reload of all its partitions, even those
# that it gets back.
version: 1
name: kafka-costly-callbacks
kafka:
  replicas: 6
  topics:
    - {name: orders, partitions: 24, msg_rate: 2400}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app: {commit: after-batch, ready_when: joined}
  timing:
    startup: {median: 20s, p99: 35s}
    shutdown: 2s
    batch: 5ms
    record: 0.5ms
    revoke: 200ms                   # for each partition: flush its state
    assign: 1s                      # and load it
kubernetes:
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: {median: 3s, p99: 10s}}
variants:
  cooperative:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
  static:
    kafka.consumer.group.instance.id: ${POD_NAME}
    kafka.consumer.session.timeout.ms: 120000
  kip-848:
    kafka.consumer.group.protocol: consumer
    kafka.consumer.partition.assignment.strategy: null
