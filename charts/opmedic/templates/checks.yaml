{{- include "opmedic.checkApis" . }}
{{- range .Values.settings.excludeNamespaces }}{{ include "opmedic.checkGlob" . }}{{ end }}

{{- /* An upgrade may be a freeze, which nothing should stop. Its notes say this instead. */}}
{{- if and .Release.IsInstall (eq .Values.host "knative") }}
{{- with include "opmedic.tooManyNamespaces" (lookup "v1" "Namespace" "" "").items }}{{ fail . }}{{ end }}
{{- end }}
