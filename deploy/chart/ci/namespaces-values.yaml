image: { repository: gpudeck }
publicUrl: https://gpus.example.com
tensorboardDomain: boards.example.net
databaseUrl: { secretName: postgres-app, key: uri }
sso: { issuer: "https://id.example.com", clientId: gpudeck }
rbac: { namespaces: [speech, vision] }
logArchive: { bucket: logs/gpudeck }
webClients:
  - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress-nginx } }
env:
  GPUDECK_JOB_DAYS: 1000
  GPUDECK_PROMETHEUS_LABELS: { cluster: east }
