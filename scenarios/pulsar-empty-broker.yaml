# Why does a restarted broker stay empty?
#
# OverloadShedder acts only above 85% use, and nothing else moves a bundle that has an owner.
# After apache/pulsar issue 12160.
version: 1
name: pulsar-empty-broker
pulsar:
  release: "2.10"
  brokers: 4
  capacity: {msg_rate: 100000}
  conf: {loadBalancerLoadSheddingStrategy: OverloadShedder}
  namespaces:
    - {name: shop/orders, bundles: 120, topics: 26400, msg_rate: 80000}
kubernetes:
  terminationGracePeriodSeconds: 60
rollout: {strategy: none}
faults:
  - {at: 0s, stop: broker-1}
variants:
  uniform: {pulsar.conf.loadBalancerLoadSheddingStrategy: UniformLoadShedder}
