{{- /* The sidecar puts all files in one folder, so their names carry the namespace and the release. */}}
{{- $prefix := printf "%s-%s" .Release.Namespace (include "delta-audit.fullname" .) }}
{{- if .Values.grafanaAlerts.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "delta-audit.metadata" (dict "root" . "suffix" "alerts" "labels" .Values.grafanaAlerts.labels) | nindent 2 }}
data:
  {{ $prefix }}.yaml: | {{- include "delta-audit.rules" (dict "root" . "file" "files/grafana-alerts.yaml") | nindent 4 }}
{{- end }}
{{- if .Values.grafanaDashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "delta-audit.metadata" (dict "root" . "suffix" "dashboards" "labels" .Values.grafanaDashboards.labels) | nindent 2 }}
  {{- with .Values.grafanaDashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  {{ $prefix }}-{{ base $path }}: | {{- $.Files.Get $path | trim | nindent 4 }}
  {{- end }}
{{- end }}
