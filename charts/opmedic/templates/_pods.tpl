{{- define "opmedic.image" -}}
{{- with .Values.image }}
{{- $repository := .repository }}
{{- with .registry | default ($.Values.global | default dict).imageRegistry }}
  {{- /* As in Docker, a first part is a host if it has a dot or a port, or is localhost. */}}
  {{- $repository = print (trimSuffix "/" .) "/" (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $repository "") }}
{{- end }}
{{- if $.Values.renderForKustomize }}opmedic
{{- else if .digest }}{{ $repository }}@{{ .digest }}
{{- else }}{{ $repository }}:{{ .tag | default $.Chart.AppVersion | toJson | trimAll "\"" }}
{{- end }}
{{- end }}
{{- end }}

{{- define "opmedic.podLabels" -}}
{{- $ours := dict "app.kubernetes.io/name" "opmedic" }}
{{- toYaml (merge $ours (.Values.podLabels | default dict) (.Values.commonLabels | default dict)) }}
{{- end }}

{{/*
The user's, and those that change with what a pod reads at start, so that a change rolls it out.
Kustomize does that by a ConfigMap's name. Takes root and readsPlacement.
*/}}
{{- define "opmedic.podAnnotations" -}}
{{- with .root.Values.podAnnotations }}{{ toYaml . }}
{{ end -}}
opmedic/settings-checksum: {{ include "opmedic.settings" .root | sha256sum | quote }}
{{- if .readsPlacement }}
opmedic/placement-checksum: {{ toYaml .root.Values.placement | sha256sum | quote }}
{{- end }}
{{- end }}

{{/*
What every pod's spec has, on any host. Takes:
  root, account, containerName
  container        more fields of the container, as YAML
  env              its variables, as YAML
  readsPlacement   to mount the placement policy
  notifies         to mount the Secret with the URLs
  lastEnv          variables that follow those two files', as YAML
*/}}
{{- define "opmedic.pod" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ .account }}
enableServiceLinks: false
{{- with $values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
containers:
  - name: {{ .containerName }}
    image: {{ include "opmedic.image" .root | quote }}
    {{- if not $values.renderForKustomize }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    {{- end }}
    {{- .container | nindent 4 }}
    env:
      {{- with .env }}{{ . | nindent 6 }}{{ end }}
      {{- if .readsPlacement }}
      - {name: OPMEDIC_PLACEMENT_FILE, value: /etc/opmedic/placement.yaml}
      {{- end }}
      {{- if .notifies }}
      - {name: OPMEDIC_NOTIFY_FILE, value: /etc/opmedic-notify/{{ $values.notify.secretKey }}}
      {{- end }}
      {{- with .lastEnv }}{{ . | nindent 6 }}{{ end }}
      {{- range $values.extraEnv }}
      - {{ toJson . }}
      {{- end }}
    envFrom:
      - configMapRef: {name: opmedic-settings}
    resources:
      {{- toYaml ($values.resources | default dict) | nindent 6 }}
    {{- /* No user is named: the image has one, and OpenShift picks its own. */}}
    securityContext:
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if .readsPlacement }}
      - {name: placement, mountPath: /etc/opmedic, readOnly: true}
      {{- end }}
      {{- if .notifies }}
      - {name: notify, mountPath: /etc/opmedic-notify, readOnly: true}
      {{- end }}
      {{- range $values.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
volumes:
  - name: tmp
    emptyDir: {sizeLimit: 16Mi}
  {{- range $values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
  {{- if .readsPlacement }}
  - name: placement
    configMap: {name: opmedic-placement}
  {{- end }}
  {{- if .notifies }}
  - name: notify
    secret: {secretName: {{ $values.notify.secretName | quote }}, optional: true}
  {{- end }}
{{- end }}
