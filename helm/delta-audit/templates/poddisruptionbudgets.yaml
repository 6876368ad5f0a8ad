{{- if .Values.podDisruptionBudget.enabled }}
{{- range $role := list "scheduler" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "delta-audit.metadata" (dict "root" $ "suffix" $role) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.podDisruptionBudget.maxUnavailable }}
  {{- /* Every pod is unready while Postgres is down, and must not block the drain that brings it back. */}}
  {{- if semverCompare ">=1.27.0-0" $.Capabilities.KubeVersion.Version }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "delta-audit.selectorLabels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
{{- end }}
