# The base is a rolling update under the modular load manager.
version: 1
name: Pulsar grace periods
runs: 50
pulsar:
  release: "4.0"
  brokers: 6
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/orders, bundles: 256, topics: 2560, msg_rate: 120000, skew: 0.5}
  timing:
    bundle_unload: {median: 600ms, p99: 2s}
variants:
  extensible: {pulsar.load_manager: extensible}
