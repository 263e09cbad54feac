{{/* Each namespace has an API group of its own, so that releases run side by side. */}}
{{- define "group" }}{{ .Release.Namespace }}.example.com{{ end }}
{{- define "labels" -}}
{app.kubernetes.io/name: parcel, app.kubernetes.io/instance: {{ .Release.Name }}}
{{- end }}
