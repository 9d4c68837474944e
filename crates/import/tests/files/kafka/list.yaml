apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: mailer, namespace: post}
    spec:
      replicas: 2
      minReadySeconds: 5
      selector: {matchLabels: {app: mailer}}
      template:
        metadata: {labels: {app: mailer}}
        spec:
          terminationGracePeriodSeconds: 45
          containers:
            - {name: sidecar, image: mesh:1, readinessProbe: {periodSeconds: 1}}
            - name: main
              image: mailer:3
              command: [bash, -c, "prepare --token hunter2; java -jar mailer.jar"]
              lifecycle: {preStop: {sleep: {seconds: 10}}}
              readinessProbe: {periodSeconds: 6}
              envFrom: [{configMapRef: {name: mailer}}]
              env:
                - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: SPRING_PROFILES_ACTIVE, value: live}
                - {name: THREADS, value: "3"}
                - name: SPRING_KAFKA_CONSUMER_PROPERTIES_MAX_POLL_INTERVAL_MS
                  valueFrom: {secretKeyRef: {name: tuning, key: poll}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: mailer, namespace: post}
    data: {THREADS: "9", SESSION: "100000"}
  - apiVersion: v1
    kind: Secret
    metadata: {name: tuning, namespace: post}
    stringData: {poll: hunter2}
