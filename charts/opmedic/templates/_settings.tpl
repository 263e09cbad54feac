{{/* OPMEDIC_RULES. The schema does not know the rules' names, so they are checked here. */}}
{{- define "opmedic.rules" -}}
{{- $canRepair := dict }}
{{- $modes := dict }}
{{- range (include "opmedic.declared" . | fromYaml).functions }}
  {{- $_ := merge $canRepair .canRepair }}
  {{- /* One process holds every function, even those that get no permissions here. */}}
  {{- if and (eq $.Values.host "standalone") (not (include "opmedic.hasOlm" (list $ .olm))) }}
    {{- range keys .canRepair }}{{ $_ := set $modes . "off" }}{{ end }}
  {{- end }}
{{- end }}
{{- range $name, $mode := .Values.settings.rules }}
  {{- /* YAML reads a bare off as false. */}}
  {{- $mode = $mode | default "off" }}
  {{- if not (hasKey $canRepair $name) }}
    {{- fail (printf "settings.rules: %q is not a rule; use one of %s" $name (keys $canRepair | sortAlpha | join ", ")) }}
  {{- else if and (eq $mode "repair") (not (get $canRepair $name)) }}
    {{- fail (printf "settings.rules: %s has no safe repair, so use report or off" $name) }}
  {{- end }}
  {{- $_ := merge $modes (dict $name $mode) }}
{{- end }}
{{- $pairs := list }}
{{- range $name, $mode := $modes }}{{ $pairs = append $pairs (print $name "=" $mode) }}{{ end }}
{{- join "," $pairs }}
{{- end }}

{{- define "opmedic.settings" -}}
{{- with .Values.settings -}}
OPMEDIC_DRY_RUN: {{ .dryRun | quote }}
OPMEDIC_RULES: {{ include "opmedic.rules" $ | quote }}
OPMEDIC_EXCLUDE_NAMESPACES: {{ join "," .excludeNamespaces | quote }}
OPMEDIC_GRACE_SECONDS: {{ toJson .graceSeconds | quote }}
OPMEDIC_CEILING: {{ toJson .ceiling | quote }}
OPMEDIC_CLUSTER_NAME: {{ .clusterName | default "" | quote }}
OPMEDIC_READ_LOGS: {{ $.Values.explain.logs | default false | quote }}
OPMEDIC_READ_GROUPS: {{ join "," $.Values.explain.customResourceGroups | default "none" | quote }}
{{- with .sink }}
OPMEDIC_SINK: {{ quote . }}
{{- end }}
{{- end }}
{{- if eq .Values.host "knative" }}
{{- /* Metrics are kept per process, so a second worker would hide half of them from each scrape. */}}
WORKERS: "1"
THREADS: {{ .Values.knative.threads | quote }}
{{- end }}
{{- end }}
