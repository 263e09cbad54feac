{{/* What `make manifests` wrote from the Python declarations. */}}
{{- define "opmedic.declared" -}}
{{ .Files.Get "files/declarations.yaml" }}
{{- end }}

{{/* Takes the root and a list of OLM versions. Empty unless the cluster has one, or none is needed. */}}
{{- define "opmedic.hasOlm" -}}
{{- $olm := (first .).Values.olm }}
{{- $needed := last . }}
{{- if or (not $needed) (has $olm $needed) (eq (toString $olm) "both") }}true{{ end }}
{{- end }}

{{/*
Starts an object. Takes:
  root, apiVersion, kind, name
  file     where `make manifests` puts it, under knative/
  olm      the OLM versions that it is for, if it needs one
  labels   any more labels
*/}}
{{- define "opmedic.next" -}}
{{- $labels := merge (dict "app.kubernetes.io/part-of" "opmedic") (.labels | default dict) (.root.Values.commonLabels | default dict) -}}
---
{{- if .root.Values.renderForKustomize }}
{{- if .olm }}{{ $_ := set $labels "opmedic/needs-olm" "true" }}{{ end }}
# File: {{ eq (join "," .olm) "v1" | ternary "components/with-olm-v1/objects.yaml" .file }}
{{- end }}
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .name }}
  {{- if not (regexMatch "^(Cluster|Validating|Namespace)" .kind) }}
  namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- toYaml $labels | nindent 4 }}
{{- end }}

{{/* The next three take what opmedic.next does, less apiVersion and kind. */}}
{{- define "opmedic.account" -}}
{{ include "opmedic.next" (merge (dict "apiVersion" "v1" "kind" "ServiceAccount") .) }}
{{- end }}

{{/* Also takes rights. It is a ClusterRole unless kind says otherwise. */}}
{{- define "opmedic.role" -}}
{{ include "opmedic.next" (merge (dict "apiVersion" "rbac.authorization.k8s.io/v1") . (dict "kind" "ClusterRole")) }}
rules:
  {{- range .rights }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: [{{ join ", " .resources | replace "*" "'*'" }}]
    {{- with .resourceNames }}
    resourceNames: [{{ join ", " . }}]
    {{- end }}
    verbs: [{{ join ", " .verbs }}]
  {{- else }} []
  {{- end }}
{{- end }}

{{/* The rights, with those for what it reads as far as the values under explain allow. */}}
{{- define "opmedic.rightsWithEvidence" -}}
{{- $rights := .rights }}
{{- if and .explain.logs (has "logs" .reads) }}
  {{- $rights = append $rights (dict "apiGroups" (list "") "resources" (list "pods/log") "verbs" (list "get")) }}
{{- end }}
{{- if and .explain.customResourceGroups (has "custom resources" .reads) }}
  {{- $rights = append $rights (dict "apiGroups" .explain.customResourceGroups "resources" (list "*") "verbs" (list "list")) }}
{{- end }}
{{- toJson (dict "rights" $rights) }}
{{- end }}

{{/* Also takes account. It binds the ClusterRole of its own name, or the Role named by role. */}}
{{- define "opmedic.binding" -}}
{{- $kind := empty .role | ternary "ClusterRole" "Role" -}}
{{ include "opmedic.next" (merge (dict "apiVersion" "rbac.authorization.k8s.io/v1" "kind" (print $kind "Binding")) .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .role | default .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
