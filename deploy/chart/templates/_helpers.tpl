{{- define "gpudeck.name" -}}
{{ contains "gpudeck" .Release.Name | ternary .Release.Name (print .Release.Name "-gpudeck") }}
{{- end }}

{{- define "gpudeck.selector" -}}
app.kubernetes.io/name: gpudeck
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gpudeck.labels" -}}
{{ include "gpudeck.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "gpudeck.url" -}}
{{ required "Set publicUrl, such as https://gpus.example.com." .Values.publicUrl | trimSuffix "/" }}
{{- end }}

{{/* What every pod's spec has. */}}
{{- define "gpudeck.pod" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
priorityClassName: {{ quote .Values.priorityClassName }}
{{- end }}

{{/* What every container has. */}}
{{- define "gpudeck.container" -}}
{{- $v := .Values -}}
image: "{{ required "Set image.repository." $v.image.repository }}:{{ $v.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ $v.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
envFrom:
  - secretRef: { name: {{ quote $v.secretName }} }
env:
  {{- /* Named one by one, so that a missing key keeps the pod from starting. */}}
  {{- $secret := dict "DATABASE_URL" $v.databaseUrl "REDIS_URL" $v.redisUrl "GPUDECK_SECRET_KEY" dict }}
  {{- if $v.sso.issuer }}
  {{- $_ := set $secret "GPUDECK_SSO_CLIENT_SECRET" dict }}
  {{- $_ := required "sso.issuer needs sso.clientId." $v.sso.clientId }}
  {{- end }}
  {{- range $name, $from := $secret }}
  - name: {{ $name }}
    valueFrom:
      secretKeyRef:
        name: {{ $from.secretName | default $v.secretName | quote }}
        key: {{ $from.key | default $name | quote }}
  {{- end }}
  {{- $plain := dict
    "GPUDECK_LOG_FORMAT" "json"
    "GPUDECK_NAMESPACE" .Release.Namespace
    "GPUDECK_PROMETHEUS_URL" $v.prometheus.url
    "GPUDECK_PROXY_COUNT" $v.proxyCount
    "GPUDECK_PUBLIC_URL" (include "gpudeck.url" .)
    "GPUDECK_READ_ONLY" (ternary "1" "" $v.rbac.readOnly)
    "GPUDECK_S3_BUCKET" $v.logArchive.bucket
    "GPUDECK_SSO_CLIENT_ID" $v.sso.clientId
    "GPUDECK_SSO_ISSUER" $v.sso.issuer
    "GPUDECK_TENSORBOARD_DOMAIN" $v.tensorboardDomain
    "GPUDECK_WRITABLE_NAMESPACES" (join "," $v.rbac.namespaces)
    "GPUDECK_ALLOWED_HOSTS" (printf "localhost,%[1]s,%[1]s.%[2]s,%[1]s.%[2]s.svc,%[1]s.%[2]s.svc.cluster.local" (include "gpudeck.name" .) .Release.Namespace)
  }}
  {{- range $name, $value := mergeOverwrite $plain $v.env }}
  {{- if ne (toString $value) "" }}
  - name: {{ $name }}
    value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "gpudeck.volumes" -}}
- { name: data, emptyDir: {} }
- { name: tmp, emptyDir: {} }
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "gpudeck.mounts" -}}
- { name: data, mountPath: /data }
- { name: tmp, mountPath: /tmp }
{{- range .Values.extraVolumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}
