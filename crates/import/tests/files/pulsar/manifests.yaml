apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bus-bookie}
spec:
  replicas: 5
  template: {spec: {containers: [{name: bookie, image: apachepulsar/pulsar:3.0.9}]}}
---
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bus-broker}
spec:
  serviceName: bus-broker
  replicas: 2
  selector: {matchLabels: {component: broker}}
  template:
    metadata: {labels: {component: broker}}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: broker
          image: registry.example:5000/pulsar:3.0.9
          command: [sh, -c]
          args:
            - |
              while zk get /loadbalance/brokers/${HOSTNAME}.bus-broker.bus.svc:8080; do sleep 10; done
              exec bin/pulsar broker
          readinessProbe: {initialDelaySeconds: 12}
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, "curl -H 'Authorization: hunter2' -X POST 'localhost:8080/admin/v2/brokers/shutdown?maxConcurrentUnloadPerSec=4'"]
          envFrom: [{configMapRef: {name: bus-broker}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: bus-broker}
data:
  zooKeeperSessionTimeoutMillis: "25000"
  metadataStoreSessionTimeoutMillis: "10000"
---
apiVersion: v1
kind: Service
metadata: {name: bus-broker}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Pod
metadata:
  name: bus-broker-0
  creationTimestamp: "2026-05-04T10:00:00Z"
  labels: {component: broker}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-05-04T15:30:49+05:30"}
  containerStatuses:
    - {name: broker, restartCount: 0, state: {running: {startedAt: "2026-05-04T10:00:07Z"}}}
