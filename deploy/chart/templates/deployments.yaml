{{- $name := include "gpudeck.name" . }}
{{- $commands := dict "web" (list "web" "--host=") "worker" (list "worker") "watcher" (list "watch") "beat" (list "beat") }}
{{- range $component, $args := $commands }}
{{- $own := get $.Values $component }}
{{- $savesLogs := and (has $component (list "web" "worker")) (not $.Values.logArchive.bucket) }}
{{- $selector := set (include "gpudeck.selector" $ | fromYaml) "app.kubernetes.io/component" $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      {{- include "gpudeck.pod" $ | nindent 6 }}
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ ne $component "beat" }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - name: {{ $component }}
          args: {{ toJson $args }}
          resources: {{ toJson $own.resources }}
          {{- include "gpudeck.container" $ | nindent 10 }}
          {{- if eq $component "web" }}
          ports:
            - { name: http, containerPort: 8000 }
          lifecycle:
            # Until the ingress has stopped sending it requests
            preStop: { sleep: { seconds: 5 } }
          startupProbe:
            httpGet: &health
              path: /health
              port: http
              httpHeaders: &host [{ name: Host, value: {{ (include "gpudeck.url" $ | urlParse).hostname | quote }} }]
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /ready, port: http, httpHeaders: *host }
            timeoutSeconds: 5
          {{- else }}
          startupProbe:
            exec: &pulse
              command: [sh, -c, 'test -n "$(find /data/pulse -mmin -1)"']
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            exec: *pulse
            timeoutSeconds: 5
          {{- end }}
          volumeMounts:
            {{- include "gpudeck.mounts" $ | nindent 12 }}
            {{- if $savesLogs }}
            - { name: logs, mountPath: /data/files }
            {{- end }}
      volumes:
        {{- include "gpudeck.volumes" $ | nindent 8 }}
        {{- if $savesLogs }}
        - name: logs
          persistentVolumeClaim:
            claimName: {{ $.Values.logArchive.existingClaim | default (print $name "-logs") | quote }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
