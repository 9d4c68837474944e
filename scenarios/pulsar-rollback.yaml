# What does it cost to turn back halfway through a rollout?
#
# The rollback aims the same procedure at the old revision, so it touches only upgraded pods, in
# the same order and with the same gates.
version: 1
name: pulsar-rollback
pulsar:
  release: "4.0"
  brokers: 6
  leader: broker-0
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/orders, bundles: 96, topics: 1920, msg_rate: 80000, skew: 0.3}
    - {name: shop/audit, bundles: 24, topics: 240, msg_rate: 10000}
kubernetes:
  terminationGracePeriodSeconds: 120
rollout:
  strategy: on-delete
  rollback_at: {pod: broker-3, stage: stopped}   # the third of six
variants:
  replace-pool: {rollout.strategy: replace-pool}
  rolling-update: {rollout.strategy: rolling-update}
  carry-on: {rollout.rollback_at: null}
