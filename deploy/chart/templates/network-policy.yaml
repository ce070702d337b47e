{{- with .Values.webClients }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "gpudeck.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "gpudeck.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: http }]
{{- end }}
