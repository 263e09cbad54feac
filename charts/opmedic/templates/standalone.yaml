{{- define "opmedic.standaloneContainer" -}}
command: [opmedic, run, --host, 0.0.0.0, --port, "8080"]
ports:
  - {name: http, containerPort: 8080}
readinessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
{{- /* Not /healthz: a restart does not bring back an API server that is away. */}}
livenessProbe:
  httpGet: {path: /livez, port: http}
  timeoutSeconds: 5
  periodSeconds: 30
  failureThreshold: 4
{{- end }}

{{- if eq .Values.host "standalone" }}
{{- $account := "opmedic-standalone" }}
{{- $its := dict "root" . "name" $account "account" $account }}
{{- $pod := dict "containerName" "opmedic" "container" (include "opmedic.standaloneContainer" .) "env" "- {name: MALLOC_ARENA_MAX, value: \"2\"}" "readsPlacement" true "notifies" true }}
{{- $_ := merge $pod $its }}
{{- $watches := list }}
{{- range (include "opmedic.declared" . | fromYaml).functions }}
{{- if include "opmedic.hasOlm" (list $ .olm) }}{{ $watches = concat $watches .watchRights }}{{ end }}
{{- end }}
{{ include "opmedic.account" $its }}
{{ include "opmedic.role" (merge (dict "rights" (uniq $watches)) $its) }}
{{ include "opmedic.binding" $its }}
{{ include "opmedic.binding" (merge (dict "name" (print $account "-leases") "role" "leases") $its) }}
{{ include "opmedic.next" (dict "root" . "apiVersion" "apps/v1" "kind" "Deployment" "name" "opmedic") }}
spec:
  replicas: {{ .Values.standalone.replicas }}
  {{- /* Old pods stop first: one with the old placement policy would undo the new one's work.
  Not Recreate, to which a server-side apply cannot change an installed Deployment. */}}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
  selector:
    matchLabels:
      app.kubernetes.io/name: opmedic
      app.kubernetes.io/component: standalone
  template:
    metadata:
      labels:
        {{- include "opmedic.podLabels" . | nindent 8 }}
        app.kubernetes.io/component: standalone
      annotations:
        {{- include "opmedic.podAnnotations" $pod | nindent 8 }}
    spec:
      {{- /* Enough to finish a sweep, and then to send the last messages. */}}
      terminationGracePeriodSeconds: 60
      {{- range $field, $value := omit .Values.standalone "replicas" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- include "opmedic.pod" $pod | nindent 6 }}
{{- end }}
