# How much does one slow member cost the others under each protocol?
#
# A member acts on a rebalance only when it polls. A cooperative one that still has records needs a
# poll for each step, with a whole batch in between.
version: 1
name: kafka-slow-member
kafka:
  replicas: 4
  topics:
    - {name: orders, partitions: 12, msg_rate: 60}
  consumer:
    partition.assignment.strategy: RangeAssignor
  app: {ready_when: joined}
  timing: {startup: 20s, shutdown: 2s, batch: 10ms, record: 1ms}
kubernetes:
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: 3s}
pods:
  consumer-0: {kafka.timing.batch: 8s}
variants:
  cooperative:
    kafka.consumer.partition.assignment.strategy: CooperativeStickyAssignor
  kip-848:
    kafka.consumer.group.protocol: consumer
    kafka.consumer.partition.assignment.strategy: null
