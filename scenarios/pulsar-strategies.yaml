# What does a rolling update cost Pulsar's clients, and is a controlled procedure worth the work?
version: 1
name: pulsar-strategies
pulsar:
  release: "4.0"
  brokers: 6
  capacity: {msg_rate: 100000}   # messages in + out per second at 100% CPU
  namespaces:
    - {name: shop/orders, bundles: 128, topics: 2560, msg_rate: 100000, skew: 0.5}
    - {name: shop/payments, bundles: 64, topics: 640, msg_rate: 40000, skew: 0.5}
    - {name: shop/audit, bundles: 64, topics: 640, msg_rate: 10000}
  timing:
    # The broker logs this for each bundle that it unloads. Put your own figure here.
    bundle_unload: {median: 400ms, p99: 1500ms}
kubernetes:
  terminationGracePeriodSeconds: 30   # the Apache chart's default
rollout:
  strategy: rolling-update
variants:
  # One broker at a time, the leader last, with balancing paused and checks in between.
  on-delete: {rollout.strategy: on-delete}
  # A new broker takes an old one's bundles before that one stops. It needs one spare broker.
  replace-pool: {rollout.strategy: replace-pool}
