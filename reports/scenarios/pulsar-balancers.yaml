# The base is the modular load manager with ThresholdShedder, as in Pulsar 4.0.
version: 1
name: Pulsar load managers and shedders
pulsar:
  release: "4.0"
  brokers: 6
  capacity: {msg_rate: 100000}
  namespaces:
    - {name: shop/orders, bundles: 128, topics: 1280, msg_rate: 150000, skew: 0.5}
kubernetes: {terminationGracePeriodSeconds: 120}
variants:
  lower-boundary:
    pulsar.conf.lowerBoundarySheddingEnabled: true
  avg-shedder:
    pulsar.conf.loadBalancerLoadSheddingStrategy: AvgShedder
    pulsar.conf.loadBalancerLoadPlacementStrategy: AvgShedder
  uniform-shedder:
    pulsar.conf.loadBalancerLoadSheddingStrategy: UniformLoadShedder
  overload-shedder:
    pulsar.conf.loadBalancerLoadSheddingStrategy: OverloadShedder
  extensible:
    pulsar.load_manager: extensible
