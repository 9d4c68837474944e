# Which session timeout covers a static member's restart without making a lost node too dear?
#
#   rollcast example kafka-session-timeout |
#     rollcast sweep - --vary kafka.consumer.session.timeout.ms=30000..180000:15000
version: 1
name: kafka-session-timeout
kafka:
  replicas: 6
  topics:
    - {name: orders, partitions: 24, msg_rate: 2400}
  consumer:
    partition.assignment.strategy: RangeAssignor
    group.instance.id: ${POD_NAME}
    session.timeout.ms: 45000
  app: {commit: after-batch, ready_when: joined}
  timing: {startup: {median: 40s, p99: 70s}, shutdown: 5s, batch: 5ms, record: 0.5ms, revoke: 200ms, assign: 1s}
kubernetes:
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: {median: 5s, p99: 15s}}
variants:                           # the base is a deploy
  lost-node:
    rollout.strategy: none
    faults: [{at: 10s, lose_node: random, for: 5m}]
