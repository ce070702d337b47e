apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "gpudeck.name" . }}-migrate
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "gpudeck.selector" . | nindent 8 }}
        app.kubernetes.io/component: migrate
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "gpudeck.pod" . | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: migrate
          args: [migrate, --no-input, --skip-checks]
          resources: {{ toJson .Values.migrate.resources }}
          {{- include "gpudeck.container" . | nindent 10 }}
          volumeMounts: {{- include "gpudeck.mounts" . | nindent 12 }}
      volumes: {{- include "gpudeck.volumes" . | nindent 8 }}
