apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaTopic
metadata: {name: letters}
spec: {replicas: 3, partitions: 8}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sender}
spec:
  template: {spec: {containers: [{name: app, image: sender:1, env: [{name: KAFKA_TOPIC, value: letters}]}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sorter}
spec:
  replicas: 4
  selector: {matchLabels: {app: sorter}}
  strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
  template:
    spec:
      volumes: [{name: settings, configMap: {name: sorter}}]
      containers:
        - name: app
          image: sorter:1
          env:
            - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: KAFKA_GROUP_ID, value: sorters}
            - {name: KAFKA_GROUP_INSTANCE_ID, value: sorter-$(NAME)}
            - {name: INPUT_TOPICS, value: "letters,parcels"}
            - {name: OUTPUT_TOPIC, value: sorted}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sorter}
data:
  consumer.properties: |
    partition.assignment.strategy=cooperative-sticky
    session.timeout.ms = 60000
    enable.auto.commit=false
