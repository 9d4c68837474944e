# Which session timeout suits static members? A short one makes every deploy rebalance; a long one
# leaves the partitions of a lost node idle. Draw the one cost against the other:
#
#   rollcast example session-timeout | rollcast sweep - --html sweep.html \
#     --vary kafka.consumer.session.timeout.ms=10000..120000:5000
version: 1
name: Session timeout
kafka:
  replicas: 10
  topics:
    - {name: orders, partitions: 60, msg_rate: 3000}
  consumer:
    partition.assignment.strategy: RangeAssignor
    group.instance.id: ${POD_NAME}
    session.timeout.ms: 45000
  app: {ready_when: assigned}
  timing:
    startup: {median: 30s, p99: 50s}
    shutdown: 3s
    assign: 300ms                 # each partition gained has state to load, so rebalances cost
kubernetes:
  kind: StatefulSet
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: 3s}
# The base is a deploy: a rolling update.
variants:
  lost-node:
    rollout.strategy: none
    faults: [{at: 10s, lose_node: consumer-3, for: 10m}]
