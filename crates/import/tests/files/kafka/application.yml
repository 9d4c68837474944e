spring:
  application.name: mailer
  lifecycle.timeout-per-shutdown-phase: 40s
  kafka:
    properties:
      session.timeout.ms: 20000
      max.poll.records: 7
      sasl.jaas.config: PlainLoginModule required password="hunter2";
    consumer:
      groupId: ${spring.application.name}-eu
      max_poll_records: "50"
      heartbeat-interval: 2s
      session-timeout: 9s
    listener.concurrency: ${THREADS:2}
---
spring:
  config.activate.on-profile: live & !test
  kafka.consumer.properties:
    "[group.instance.id]": ${POD_NAME:${random.uuid}}
    session: {timeout: {ms: "${SESSION:70000}"}}
    partition.assignment.strategy: >-
      org.apache.kafka.clients.consumer.CooperativeStickyAssignor,
      org.apache.kafka.clients.consumer.RangeAssignor
