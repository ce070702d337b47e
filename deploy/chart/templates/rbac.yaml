{{- $name := include "gpudeck.name" . }}
{{- $rbac := .Values.rbac }}
{{- $rules := .Files.Get "permissions.yaml" | fromYaml }}
{{- /* Each role, and the namespaces that it is bound in. None means the whole cluster. */}}
{{- $roles := dict "read" list "read-topology" (list "kube-system") }}
{{- if not .Values.prometheus.url }}
{{- $_ := set $roles "find-prometheus" list }}
{{- end }}
{{- if .Values.tensorboardDomain }}
{{- $_ := set $roles "open-tensorboard" $rbac.namespaces }}
{{- end }}
{{- if not $rbac.readOnly }}
{{- $_ := set $roles "run-jobs" $rbac.namespaces }}
{{- if not $rbac.namespaces }}
{{- $_ := set $roles "manage-cluster" list }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpudeck.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- range $purpose, $namespaces := $roles }}
{{- $role := printf "%s:%s:%s" $.Release.Namespace $name $purpose }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels: {{- include "gpudeck.labels" $ | nindent 4 }}
rules: {{- get $rules $purpose | toYaml | nindent 2 }}
{{- range $namespace := $namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty $namespace | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  name: {{ quote $role }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "gpudeck.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
{{- end }}
