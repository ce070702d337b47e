# docs/deployment.md explains these.

image:
  repository: "" # required: where you pushed the image of deploy/Dockerfile
  tag: "" # by default, the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

publicUrl: "" # required, such as https://gpus.example.com
proxyCount: 1 # how many proxies append to X-Forwarded-For
tensorboardDomain: "" # each job's TensorBoard gets a host under it; empty turns that off

# A Secret of yours. Each of its keys becomes a variable. It needs GPUDECK_SECRET_KEY, and
# DATABASE_URL and REDIS_URL unless those come from other Secrets.
secretName: gpudeck
databaseUrl: { secretName: "", key: DATABASE_URL }
redisUrl: { secretName: "", key: REDIS_URL }

# Further variables, from docs/reference/running.md
env: {}

sso:
  issuer: "" # with this, the Secret needs GPUDECK_SSO_CLIENT_SECRET
  clientId: ""

prometheus:
  url: "" # empty: GPUDeck looks for its Service, and may reach Services through the API server

rbac:
  readOnly: false
  namespaces: [] # the only ones that GPUDeck may write to; empty means the whole cluster

serviceAccount:
  annotations: {}

# Where logs are saved: a bucket, or else a volume that all web and worker pods mount.
logArchive:
  bucket: ""
  existingClaim: ""
  storageClassName: "" # it must offer ReadWriteMany
  size: 100Gi

ingress:
  enabled: true
  className: ""
  tlsSecretName: gpudeck-tls # empty where TLS ends before the ingress
  tensorboardTlsSecretName: gpudeck-tensorboard-tls
  annotations:
    # Sockets and followed logs stay open, and may be silent for long.
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-body-size: 8m

# NetworkPolicy peers that alone may reach the web pods: the ingress controller and Prometheus.
webClients: []

# Of the watchers and of the beats, one leads and the rest stand by.
web:
  replicas: 2
  resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { memory: 2Gi } }
worker:
  replicas: 2
  resources: { requests: { cpu: 250m, memory: 512Mi }, limits: { memory: 2Gi } }
watcher:
  replicas: 2
  resources: { requests: { cpu: 250m, memory: 384Mi }, limits: { memory: 1Gi } }
beat:
  replicas: 2
  resources: { requests: { cpu: 20m, memory: 192Mi }, limits: { memory: 512Mi } }
migrate:
  resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { memory: 1Gi } }

# For every pod
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
extraVolumes: [] # such as a private authority's certificate
extraVolumeMounts: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
