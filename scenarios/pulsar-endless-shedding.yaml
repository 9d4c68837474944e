# Why does shedding never end?
#
# Placement first keeps the brokers with the fewest bundles of the namespace, whatever their load.
# Here those are the two with the hot bundles, so each sheds to the other while the rest idle.
# After apache/pulsar pull request 16059 and issue 8492.
version: 1
name: pulsar-endless-shedding
settle_limit: 10h
pulsar:
  release: "4.0"
  brokers: 4
  capacity: {msg_rate: 100000}
  namespaces:
    - name: shop/orders
      bundles:
        - {range: "0x00000000_0x0c000000", owner: broker-0, msg_rate: 10000}
        - {range: "0x0c000000_0x18000000", owner: broker-0, msg_rate: 10000}
        - {range: "0x18000000_0x24000000", owner: broker-0, msg_rate: 10000}
        - {range: "0x24000000_0x30000000", owner: broker-1, msg_rate: 10000}
        - {range: "0x30000000_0x3c000000", owner: broker-1, msg_rate: 10000}
        - {range: "0x3c000000_0x48000000", owner: broker-1, msg_rate: 10000}
        - {range: "0x48000000_0x54000000", owner: broker-2, msg_rate: 200}
        - {range: "0x54000000_0x60000000", owner: broker-2, msg_rate: 200}
        - {range: "0x60000000_0x6c000000", owner: broker-2, msg_rate: 200}
        - {range: "0x6c000000_0x78000000", owner: broker-2, msg_rate: 200}
        - {range: "0x78000000_0x84000000", owner: broker-2, msg_rate: 200}
        - {range: "0x84000000_0x90000000", owner: broker-2, msg_rate: 200}
        - {range: "0x90000000_0x9c000000", owner: broker-2, msg_rate: 200}
        - {range: "0x9c000000_0xa8000000", owner: broker-3, msg_rate: 200}
        - {range: "0xa8000000_0xb4000000", owner: broker-3, msg_rate: 200}
        - {range: "0xb4000000_0xc0000000", owner: broker-3, msg_rate: 200}
        - {range: "0xc0000000_0xcc000000", owner: broker-3, msg_rate: 200}
        - {range: "0xcc000000_0xd8000000", owner: broker-3, msg_rate: 200}
        - {range: "0xd8000000_0xe4000000", owner: broker-3, msg_rate: 200}
        - {range: "0xe4000000_0xffffffff", owner: broker-3, msg_rate: 200}
rollout: {strategy: none}
variants:
  by-load: {pulsar.conf.loadBalancerDistributeBundlesEvenlyEnabled: false}
