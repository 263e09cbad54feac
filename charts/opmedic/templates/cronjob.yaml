{{- /* For the component without-knative, which binds the functions' roles to this account. */}}
{{- if .Values.renderForKustomize }}
{{- $its := dict "root" . "file" "components/without-knative/cronjob/cronjob.yaml" "name" "repair" "account" "repair" }}
{{- $command := "command: [opmedic, repair, \"--yes\", -o, jsonl]\nargs: [--resume]" }}
{{- $pod := dict "containerName" "repair" "container" $command "readsPlacement" true }}
{{ include "opmedic.account" (merge (dict "labels" (dict "app.kubernetes.io/component" "cronjob")) $its) }}

{{- /* It allows nothing. By it the admission policies tell this account from others of its name. */}}
{{- $mark := dict "apiGroups" (list "opmedic") "resources" (list "admission-policies") "verbs" (list "obey") }}
{{ include "opmedic.role" (merge (dict "name" "opmedic-repair" "rights" (list $mark)) $its) }}
{{ include "opmedic.binding" (merge (dict "name" "opmedic-repair") $its) }}
{{ include "opmedic.next" (merge (dict "apiVersion" "batch/v1" "kind" "CronJob") $its) }}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  # Counts missed runs over this window only: old controllers give up for good after 100.
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # A run lost with its node must not hold back the ones after it.
      activeDeadlineSeconds: 300
      template:
        spec:
          restartPolicy: Never
          {{- include "opmedic.pod" (merge $pod $its) | nindent 10 }}
{{- end }}
