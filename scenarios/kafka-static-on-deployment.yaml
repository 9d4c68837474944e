# What happens when instance ids come from the pod names of a Deployment?
#
# A static member does not leave, and its name never returns, so its partitions wait out the whole
# session. Reported in grafana/tempo, pull request 6575.
version: 1
name: kafka-static-on-deployment
kafka:
  replicas: 4
  topics:
    - {name: spans, partitions: 16, msg_rate: 1600}
  consumer:
    partition.assignment.strategy: CooperativeStickyAssignor
    group.instance.id: ${POD_NAME}
    session.timeout.ms: 180000
  app: {commit: after-batch, ready_when: joined}
  timing: {startup: 10s, shutdown: 2s, batch: 5ms, record: 0.2ms}
kubernetes:
  kind: Deployment
  maxSurge: 0
  maxUnavailable: 1
  readinessProbe: {periodSeconds: 5}
  timing: {schedule: 3s}
variants:
  leave-on-close: {kafka.app.leave_on_close: always}
  dynamic: {kafka.consumer.group.instance.id: null}
  stateful-set: {kubernetes.kind: StatefulSet, kubernetes.maxSurge: null, kubernetes.maxUnavailable: null}
