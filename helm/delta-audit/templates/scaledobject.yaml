{{- with .Values.worker.autoscaling }}
{{- if .enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "delta-audit.metadata" (dict "root" $ "suffix" "worker") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "delta-audit.fullname" $ }}-worker
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  {{- /* Archiving goes on while Prometheus is down. */}}
  fallback:
    failureThreshold: 3
    replicas: {{ max 1 .minReplicas (min $.Values.worker.replicaCount .maxReplicas) }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ .prometheusUrl | quote }}
        {{- /* Running jobs count too, so that busy workers are not removed. */}}
        query: {{ printf "sum(max by (state) (delta_audit_queue_jobs{%s}))" (include "delta-audit.seriesSelector" $) | quote }}
        threshold: {{ .jobsPerWorker | quote }}
        ignoreNullValues: "false"
      {{- with .triggerAuthentication }}
        authModes: bearer
      authenticationRef:
        name: {{ quote . }}
      {{- end }}
{{- end }}
{{- end }}
