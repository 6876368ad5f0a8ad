{{/* One of the generated rule files, with this release's values in it. Takes the root and the file's path. */}}
{{- define "delta-audit.rules" -}}
{{- $alerts := .root.Values.alerts -}}
{{- $group := printf "%s.%s" (include "delta-audit.fullname" .root) .root.Release.Namespace -}}
{{- $text := .root.Files.Get .file | fromYaml | toJson -}}
{{- range $placeholder, $value := dict
  "__SELECTOR__" (include "delta-audit.seriesSelector" .root)
  "__EXPIRY_HOURS__" (toJson $alerts.expiryHours)
  "__SIZE_GIB__" (toJson $alerts.archiveSizeGiB)
  "__RUNBOOK_URL__" $alerts.runbookUrl
  "__GROUP__" $group
  "__UID__" (sha256sum $group | trunc 12)
  "__DATASOURCE__" .root.Values.grafanaAlerts.datasourceUid
-}}
  {{- $text = replace $placeholder (toJson $value | trimPrefix "\"" | trimSuffix "\"") $text -}}
{{- end -}}
{{- $file := fromJson $text -}}
{{- $kept := list -}}
{{- $dropped := list -}}
{{- range (first $file.groups).rules -}}
  {{- $name := .alert | default .title -}}
  {{- $_ := set . "for" (get ($alerts.for | default dict) $name | default .for) -}}
  {{- $_ := set . "labels" (merge .labels ($alerts.labels | default dict)) -}}
  {{- if not (has $name ($alerts.exclude | default list)) -}}
    {{- $kept = append $kept . -}}
  {{- else if .uid -}}
    {{- $dropped = append $dropped (dict "orgId" 1 "uid" .uid) -}}
  {{- end -}}
{{- end -}}
{{- $_ := set (first $file.groups) "rules" $kept -}}
{{- /* Grafana keeps a provisioned rule until it is told to delete it. */ -}}
{{- if $dropped }}{{ $_ := set $file "deleteRules" $dropped }}{{ end -}}
{{ toYaml $file }}
{{- end }}
