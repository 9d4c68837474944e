# Why does one restart stop a group with ten-minute batches for minutes?
#
# The join barrier waits for every member's next poll, up to max.poll.interval.ms. Reported in
# fasten-project/fasten, pull requests 104 and 183.
version: 1
name: kafka-long-batches
kafka:
  replicas: 4
  topics:
    - {name: analyses, partitions: 8, msg_rate: 0.1}
  consumer:
    partition.assignment.strategy: RangeAssignor
    max.poll.interval.ms: 3600000
  app: {commit: after-batch}
  timing: {startup: 20s, shutdown: 2s, batch: {min: 5m, max: 10m}, record: 0s}
kubernetes:
  timing: {schedule: 3s}
rollout: {strategy: none}
faults:
  - {at: 30m, crash: consumer-1}    # out of memory
variants:
  static:
    kafka.consumer.group.instance.id: ${POD_NAME}
    kafka.consumer.session.timeout.ms: 120000
