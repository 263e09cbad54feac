{{- define "opmedic.expected" -}}
- name: opmedic-expected
  rules:
    {{- range sortAlpha . }}
    - {record: opmedic_expected_function, expr: vector(1), labels: {function: {{ . }}}}
    {{- end }}
{{- end }}

{{- if .Values.monitoring.enabled }}
{{- $its := dict "root" . "apiVersion" "monitoring.coreos.com/v1" "name" "opmedic" "labels" .Values.monitoring.labels }}
{{- $onKnative := eq .Values.host "knative" }}

{{- /* Each pod is scraped: a Service's URL would answer from any replica, and keep it awake. */}}
{{ include "opmedic.next" (merge (dict "kind" "PodMonitor" "file" "monitoring/pod-monitor.yaml") $its) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opmedic
  podMetricsEndpoints:
    {{- /* user-port is Knative's name for the container's port. */}}
    - {port: {{ $onKnative | ternary "user-port" "http" }}, path: /metrics}

{{- $targets := $onKnative | ternary (list "notify") list }}
{{- $withOlm := list }}
{{- range (include "opmedic.declared" . | fromYaml).functions }}
{{- if not .olm }}{{ $targets = append $targets .target }}
{{- else if include "opmedic.hasOlm" (list $ .olm) }}{{ $withOlm = append $withOlm .target }}{{ end }}
{{- end }}
{{ include "opmedic.next" (merge (dict "kind" "PrometheusRule" "file" "monitoring/alerts.yaml") $its) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}

    # A function that never starts has no series, so the alerts are told which to expect.
    {{- include "opmedic.expected" $targets | nindent 4 }}

{{- /* Apart, so that the component without-olm drops them with their functions. */}}
{{- with $withOlm }}
{{ include "opmedic.next" (merge (dict "kind" "PrometheusRule" "name" "opmedic-olm" "file" "monitoring/alerts.yaml" "olm" (list "v0")) $its) }}
spec:
  groups:
    {{- include "opmedic.expected" . | nindent 4 }}
{{- end }}
{{- end }}
