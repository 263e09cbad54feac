{{- $declared := include "opmedic.declared" . | fromYaml }}
{{- $shared := dict "root" . "file" "base/namespace.yaml" }}
{{- if .Values.renderForKustomize }}
{{ include "opmedic.next" (merge (dict "apiVersion" "v1" "kind" "Namespace" "name" .Release.Namespace) $shared) }}
{{- end }}

{{- /* opmedic's records are Leases in its own namespace. */}}
{{ include "opmedic.role" (merge (dict "kind" "Role" "name" "leases" "rights" $declared.recordRights) $shared) }}

{{- range $declared.functions }}
{{- if include "opmedic.hasOlm" (list $ .olm) }}
{{- $role := dict "root" $ "file" (printf "base/%s.yaml" .name) "olm" .olm "name" (print "opmedic-" .name) }}
{{- $account := eq $.Values.host "knative" | ternary .name "opmedic-standalone" }}
{{ include "opmedic.role" (merge (include "opmedic.rightsWithEvidence" (dict "rights" .rights "reads" .reads "explain" $.Values.explain) | fromJson) $role) }}
{{ include "opmedic.binding" (merge (dict "account" $account) $role) }}
{{- end }}
{{- end }}

{{- if .Values.diagnoseRole }}
{{- $granted := include "opmedic.rightsWithEvidence" (dict "rights" $declared.diagnoseRights "reads" (list "logs" "custom resources") "explain" .Values.explain) | fromJson }}
{{ include "opmedic.role" (dict "root" . "file" "diagnose/role.yaml" "name" "opmedic-diagnose" "rights" $granted.rights) }}
{{- end }}
