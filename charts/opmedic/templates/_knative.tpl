{{- define "opmedic.functionContainer" -}}
ports:
  - containerPort: 8080
readinessProbe:
  httpGet: {path: /healthz}
{{- /* Without it, a function that hangs stays Ready and is never restarted. */}}
livenessProbe:
  httpGet: {path: /healthz}
  initialDelaySeconds: 20
  timeoutSeconds: 5
  periodSeconds: 10
  failureThreshold: 3
{{- end }}

{{/*
A function as a Knative Service. Takes what opmedic.next does, and target, source, minScale,
maxScale, and readsPlacement or notifies.
*/}}
{{- define "opmedic.service" -}}
{{- if gt (int .minScale) (int .maxScale) }}
  {{- fail "knative.minScale is above knative.maxScale; raise that too" }}
{{- end }}
{{- $labels := dict "networking.knative.dev/visibility" "cluster-local" }}
{{- $pod := dict
  "account" .name
  "containerName" "function"
  "container" (include "opmedic.functionContainer" .)
  "env" (printf "- {name: FUNCTION_SOURCE, value: %s}\n- {name: FUNCTION_TARGET, value: %s}" .source .target)
  "lastEnv" (empty .notifies | ternary (include "opmedic.sinkEnv" .root) "")
-}}
{{ include "opmedic.next" (merge (dict "apiVersion" "serving.knative.dev/v1" "kind" "Service" "labels" $labels) .) }}
spec:
  template:
    metadata:
      labels:
        {{- include "opmedic.podLabels" .root | nindent 8 }}
      annotations:
        autoscaling.knative.dev/min-scale: {{ .minScale | quote }}
        autoscaling.knative.dev/max-scale: {{ .maxScale | quote }}
        autoscaling.knative.dev/target: {{ .root.Values.knative.threads | quote }}
        {{- if not .root.Values.renderForKustomize }}
        {{- include "opmedic.podAnnotations" . | nindent 8 }}
        {{- end }}
    spec:
      timeoutSeconds: 60
      {{- include "opmedic.pod" (merge $pod .) | nindent 6 }}
{{- end }}

{{/*
K_SINK, so that a user's OPMEDIC_SINK wins. The Broker's address holds its namespace. Kustomize can
rewrite only a whole value, so there the kubelet puts the address together from a ConfigMap.
*/}}
{{- define "opmedic.sinkEnv" -}}
{{- if .Values.renderForKustomize -}}
- name: BROKER_INGRESS
  valueFrom: {configMapKeyRef: {name: opmedic-broker, key: brokerIngress}}
- name: BROKER_NAMESPACE
  valueFrom: {configMapKeyRef: {name: opmedic-broker, key: brokerNamespace}}
- {name: K_SINK, value: $(BROKER_INGRESS)/$(BROKER_NAMESPACE)/opmedic}
{{- else -}}
- {name: K_SINK, value: "{{ trimSuffix "/" .Values.knative.brokerIngress }}/{{ .Release.Namespace }}/opmedic"}
{{- end }}
{{- end }}

{{/* Takes what opmedic.next does, and service, attributes and delivery. */}}
{{- define "opmedic.trigger" -}}
{{ include "opmedic.next" (merge (dict "apiVersion" "eventing.knative.dev/v1" "kind" "Trigger") .) }}
spec:
  broker: opmedic
  filter:
    attributes:
      {{- toYaml .attributes | nindent 6 }}
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: {{ .service }}}
  delivery: {{ .delivery }}
{{- end }}
