{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "delta-audit.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- include "delta-audit.rules" (dict "root" . "file" "files/rules.yaml") | nindent 2 }}
{{- end }}
