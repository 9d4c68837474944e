# The base is the eager classic protocol with dynamic members.
version: 1
name: Kafka protocols
kafka:
  replicas: 10
  topics:
    - {name: orders, partitions: 60, msg_rate: 6000}
  consumer: {partition.assignment.strategy: RangeAssignor}
  app: {ready_when: assigned}
  timing:
    startup: {median: 20s, p99: 30s}
    shutdown: 3s
    batch: 200ms
    record: 0.5ms
    revoke: 50ms
    assign: 200ms
kubernetes:
  kind: StatefulSet
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: 3s}
variants:
  cooperative:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
  static:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
    kafka.consumer.group.instance.id: ${POD_NAME}
    kafka.consumer.session.timeout.ms: 60000
  kip-848:
    kafka.consumer.partition.assignment.strategy: null
    kafka.consumer.group.protocol: consumer
