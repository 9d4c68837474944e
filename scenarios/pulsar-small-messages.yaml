# Why is nothing shed, though one broker is at 60% and the other at 0%?
#
# Every shedder has a floor. ThresholdShedder would move a quarter of the busy broker's bytes, and
# with small messages that is under its 10 MiB/s. After apache/pulsar issue 21299.
version: 1
name: pulsar-small-messages
pulsar:
  release: "3.0"
  brokers: 2
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/clicks, bundles: 16, topics: 64, msg_rate: 30000, msg_size: 200B}
variants:
  no-floor: {pulsar.conf.loadBalancerBundleUnloadMinThroughputThreshold: 0}
  large-messages: {"pulsar.namespaces[shop/clicks].msg_size": 4KiB}
