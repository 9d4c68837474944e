# What does a rollout cost if the broker never hears SIGTERM?
#
# A start script without `exec` leaves a shell as process 1. Each broker serves until SIGKILL, its
# leases must expire, and by then its clients have doubled their backoff many times.
# After apache/pulsar issues 9297 and 8770.
version: 1
name: pulsar-lost-sigterm
pulsar:
  release: "2.10"
  brokers: 3
  proxy: true
  capacity: {msg_rate: 10000}
  app: {on_sigterm: ignored}
  namespaces:
    - {name: shop/orders, bundles: 24, topics: 240, msg_rate: 4000}
kubernetes:
  terminationGracePeriodSeconds: 30
variants:
  exec: {pulsar.app.on_sigterm: graceful}
  short-session: {pulsar.conf.metadataStoreSessionTimeoutMillis: 8000}
