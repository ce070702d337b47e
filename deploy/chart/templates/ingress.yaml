{{- $url := include "gpudeck.url" . | urlParse }}
{{- if and .Values.tensorboardDomain (ne $url.scheme "https") }}
{{- fail "tensorboardDomain needs an https publicUrl." }}
{{- end }}
{{- if .Values.ingress.enabled }}
{{- $certificates := dict $url.hostname .Values.ingress.tlsSecretName }}
{{- with .Values.tensorboardDomain }}
{{- $_ := set $certificates (print "*." .) $.Values.ingress.tensorboardTlsSecretName }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "gpudeck.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    {{- range $host, $secret := $certificates }}
    {{- if and $secret (eq $url.scheme "https") }}
    - { hosts: [{{ quote $host }}], secretName: {{ quote $secret }} }
    {{- end }}
    {{- end }}
  rules:
    {{- range $host, $_ := $certificates }}
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "gpudeck.name" $ }}, port: { name: http } }
    {{- end }}
{{- end }}
