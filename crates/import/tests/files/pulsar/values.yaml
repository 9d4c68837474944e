defaultPulsarImageTag: 4.0.3
pulsar_metadata:
  metadataStoreSessionTimeoutMillis: 15000
proxy:
  probe: &probes
    readiness: {periodSeconds: 4}
broker:
  replicaCount: "2"
  gracePeriod: 90
  terminationGracePeriodSeconds: 600
  updateStrategy: {type: OnDelete}
  probe:
    <<: *probes
    startup: {enabled: true}
  configData:
    brokerShutdownTimeoutMs: "70000"
    PULSAR_PREFIX_brokerShutdownTimeoutMs: "80000"
    loadBalancerSheddingEnabld: "false"
    brokerClientAuthenticationParameters: token:hunter2
