{{- range $role := list "scheduler" "worker" }}
{{- $own := get $.Values $role }}
{{- $component := dict "app.kubernetes.io/component" $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "delta-audit.metadata" (dict "root" $ "suffix" $role "labels" $component) | nindent 2 }}
spec:
  {{- if not ($own.autoscaling).enabled }}
  replicas: {{ $own.replicaCount }}
  {{- end }}
  {{- /* An old pod goes only once a new one is ready, so a bad upgrade does not stop the archive. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels:
      {{- include "delta-audit.selectorLabels" $ | nindent 6 }}
      {{- toYaml $component | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "delta-audit.labels" $ | fromYaml) $component ($.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml $.Values.config | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "delta-audit.serviceAccountName" $ }}
      {{- /* It never calls the Kubernetes API. Workload identity mounts a token of its own. */}}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ include "delta-audit.gracePeriod" $ }}
      securityContext: {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := merge (pick $own "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints") (pick $.Values "imagePullSecrets" "priorityClassName") }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if $.Values.migrations.enabled }}
      initContainers:
        - {{ include "delta-audit.container" (dict "root" $ "role" "migrate" "resources" $own.resources) | indent 10 | trim }}
      {{- end }}
      containers:
        - {{ include "delta-audit.container" (dict "root" $ "role" $role "resources" $own.resources) | indent 10 | trim }}
      volumes: {{- include "delta-audit.volumes" (dict "root" $ "role" $role) | nindent 8 }}
{{- end }}
