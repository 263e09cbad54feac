{{/*
Each check says in one line what to set. None changes what is rendered.

The cluster's APIs are known to `helm install` and to Argo CD, which list them with their kinds.
`helm template` alone lists no kinds, and is then asked for nothing.
*/}}
{{- define "opmedic.checkApis" -}}
{{- $apis := .Capabilities.APIVersions }}
{{- if $apis.Has "apps/v1/Deployment" }}
  {{- $missing := list }}
  {{- $cures := list }}
  {{- $hasKnative := and ($apis.Has "serving.knative.dev/v1") ($apis.Has "eventing.knative.dev/v1") ($apis.Has "sources.knative.dev/v1") }}
  {{- if and (eq .Values.host "knative") (not $hasKnative) }}
    {{- $missing = append $missing "Knative Serving and Eventing" }}
    {{- $cures = append $cures "--set host=standalone" }}
  {{- end }}
  {{- if and .Values.admissionPolicies.enabled (not ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy")) }}
    {{- $missing = append $missing "admission policies (Kubernetes 1.30)" }}
    {{- $cures = append $cures "--set admissionPolicies.enabled=false" }}
  {{- end }}
  {{- if and .Values.monitoring.enabled (not ($apis.Has "monitoring.coreos.com/v1")) }}
    {{- $missing = append $missing "the Prometheus Operator" }}
    {{- $cures = append $cures "--set monitoring.enabled=false" }}
  {{- end }}
  {{- if $missing }}
    {{- fail (printf "This cluster lacks %s. Add %s" (join "; " $missing) (join " " $cures)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Takes the Namespaces. Knative gives a source all their names in one environment variable, and Linux
starts no program with one of over 128 KiB. No selector avoids that.
*/}}
{{- define "opmedic.tooManyNamespaces" -}}
{{- $bytes := 0 }}
{{- range . }}{{ $bytes = add $bytes (len .metadata.name) 3 }}{{ end }}
{{- if gt $bytes 128000 }}Knative's event sources cannot start with {{ len . }} namespaces. Add --set host=standalone{{ end }}
{{- end }}

{{/* Takes a glob. It refuses what the program would refuse only once its pod starts. */}}
{{- define "opmedic.checkGlob" -}}
{{- $brackets := `\[!?[-a-z0-9]+\]` }}
{{- $isList := regexMatch (printf "^%s$" $brackets) . }}
{{- $shortest := regexReplaceAll $brackets . "?" | replace "*" "" }}
{{- $matchesNothing := or (regexMatch `[][!]` $shortest) (gt (len $shortest) 63) }}
{{- range regexFindAll $brackets . -1 }}
  {{- $choice := trimAll "[!]" . }}
  {{- range regexFindAll ".-." $choice -1 }}
    {{- if gt (substr 0 1 .) (substr 2 3 .) }}{{ $matchesNothing = true }}{{ end }}
  {{- end }}
  {{- range regexFindAll "[a-z]{4,}" (regexReplaceAll ".-." $choice " ") -1 }}
    {{- if ne . (splitList "" . | uniq | sortAlpha | join "") }}{{ $isList = true }}{{ end }}
  {{- end }}
{{- end }}
{{- if $isList }}
  {{- fail (printf "settings.excludeNamespaces: %q has brackets, which stand for one letter and not for a name or a list" .) }}
{{- else if $matchesNothing }}
  {{- fail (printf "settings.excludeNamespaces: %q can match no namespace" .) }}
{{- end }}
{{- end }}
