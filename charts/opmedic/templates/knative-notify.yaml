{{- if eq .Values.host "knative" }}
{{- $its := dict "root" . "file" "base/notify.yaml" "name" "notify" }}
{{ include "opmedic.account" $its }}
{{- $rights := (include "opmedic.declared" . | fromYaml).notifyRights }}
{{ include "opmedic.role" (merge (dict "kind" "Role" "rights" $rights) $its) }}
{{ include "opmedic.binding" (merge (dict "account" "notify" "role" "notify") $its) }}

{{- /* Always one replica: it also looks at the records with no event to wake it. */}}
{{- $function := dict "target" "notify" "source" "functions/finding_changed/main.py" "notifies" true }}
{{ include "opmedic.service" (merge (dict "minScale" 1 "maxScale" 1) $function $its) }}

{{- range (include "opmedic.declared" . | fromYaml).announcements }}
{{- $trigger := dict
  "name" (print "notify-" (splitList "." . | last))
  "service" "notify"
  "attributes" (dict "type" .)
  "delivery" "{retry: 1, backoffPolicy: exponential, backoffDelay: PT0.5S, timeout: PT2S}"
}}
{{ include "opmedic.trigger" (merge $trigger $its) }}
{{- end }}
{{- end }}
