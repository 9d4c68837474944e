# With very many topics, is a drain at full speed worse than a paced one?
#
# SIGTERM frees bundles faster than the metadata store lets their topics load, so they queue. The
# shutdown API can pace it. After apache/pulsar pull request 14114 and issues 20753 and 12651.
version: 1
name: pulsar-drain-flood
pulsar:
  release: "4.0"
  brokers: 5
  capacity: {msg_rate: 100000}
  metadata: {topic_loads_per_second: 1500}
  conf: {loadBalancerAutoBundleSplitEnabled: false}
  namespaces:
    - {name: fleet/devices, bundles: 250, topics: 150000, msg_rate: 50000}
  timing: {bundle_unload: 80ms}
kubernetes:
  terminationGracePeriodSeconds: 180
variants:
  paced: {kubernetes.preStop: {shutdown_api: {unloads_per_second: 1.5}}}
  fewer-at-once: {pulsar.conf.maxConcurrentTopicLoadRequest: 2500}
