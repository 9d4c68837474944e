# What does it cost to try a new revision on one namespace first, and who pays if it is bad?
#
# An isolation policy reserves one new broker for shop/audit. The old brokers stay its secondaries.
version: 1
name: pulsar-canary
pulsar:
  release: "4.0"
  brokers: 6
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/orders, bundles: 96, topics: 1920, msg_rate: 100000, skew: 0.3}
    - {name: shop/audit, bundles: 16, topics: 160, msg_rate: 15000}
kubernetes:
  terminationGracePeriodSeconds: 120
rollout:
  strategy: canary
  canary: {namespaces: [shop/audit], hold: 30m, then: promote}
variants:
  abandon: {rollout.canary.then: abandon}
  # The canary dies while it is watched, and is given up.
  crashes:
    rollout.canary.then: abandon
    faults: [{at: 10m, crash: broker-v2-0}]
  no-canary: {rollout.strategy: replace-pool}
checks:
  - max_outage_seconds[shop/orders].p95 < 10
