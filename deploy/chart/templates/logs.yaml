{{- if not (or .Values.logArchive.bucket .Values.logArchive.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "gpudeck.name" . }}-logs
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteMany]
  {{- with .Values.logArchive.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.logArchive.size }} }
{{- end }}
