image: { repository: gpudeck }
publicUrl: http://gpus.example.com
prometheus: { url: "http://prometheus.monitoring:9090" }
rbac: { readOnly: true }
logArchive: { existingClaim: logs }
ingress: { enabled: false }
