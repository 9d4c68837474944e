# Is the grace period long enough for a broker to hand over 200 bundles?
#
# Bundles leave one at a time, and no timeout of Pulsar's bounds the drain. Those that are left at
# SIGKILL wait for the session to expire. After apache/pulsar issue 26648.
version: 1
name: pulsar-short-grace
pulsar:
  release: "4.0"
  brokers: 4
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/orders, bundles: 800, topics: 4000, msg_rate: 50000}
  timing: {bundle_unload: 300ms}
kubernetes:
  terminationGracePeriodSeconds: 30   # the Apache chart's default
variants:
  longer-grace: {kubernetes.terminationGracePeriodSeconds: 240}
  longer-timeout: {pulsar.conf.brokerShutdownTimeoutMs: 240000}
