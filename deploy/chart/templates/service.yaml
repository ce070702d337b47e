apiVersion: v1
kind: Service
metadata:
  name: {{ include "gpudeck.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "gpudeck.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - { name: http, port: 80, targetPort: http }
