# What happens to bundles that are given to a broker whose name does not resolve yet?
#
# A broker registers before its readiness probe passes, and the shedder finds it empty. Without
# publishNotReadyAddresses, as in the Apache chart before 4.6, no client can reach it until then.
# After pulsar-helm-chart issue 437.
version: 1
name: pulsar-unready-dns
pulsar:
  release: "4.0"
  brokers: 4
  capacity: {msg_rate: 100000}
  conf: {loadBalancerLoadSheddingStrategy: UniformLoadShedder}
  namespaces:
    - {name: shop/orders, bundles: 64, topics: 640, msg_rate: 60000}
  timing: {startup: {min: 20s, max: 30s}}
kubernetes:
  publishNotReadyAddresses: false
  readinessProbe: {initialDelaySeconds: 60, periodSeconds: 10}
variants:
  published: {kubernetes.publishNotReadyAddresses: true}
  later-probe: {kubernetes.readinessProbe.initialDelaySeconds: 120}
