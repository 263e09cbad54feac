apiVersion: apps/v1
kind: Deployment
metadata: {name: parcel, labels: {{ include "labels" . }}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {{ include "labels" . }}}
  template:
    metadata: {labels: {{ include "labels" . }}}
    spec:
      serviceAccountName: parcel
      terminationGracePeriodSeconds: 5
      hostAliases: {{ toJson .Values.hostAliases }}
      containers:
        - name: operator
          image: {{ .Values.image }}
          command: [kopf, run, /app/program.py, --standalone, "--liveness=http://0.0.0.0:8080/healthz"]
          args: {{ toJson .Values.args }}
          env:
            - {name: RETRIES, value: {{ quote .Values.retries }}}
            {{- if .Values.setGroup }}
            - {name: PARCEL_GROUP, value: {{ include "group" . }}}
            {{- end }}
          ports: [{name: health, containerPort: 8080}, {name: webhook, containerPort: 9443}]
          readinessProbe:
            httpGet: {path: /healthz, port: {{ .Values.probePort }}}
            periodSeconds: 2
            timeoutSeconds: 10
          resources: {limits: {memory: {{ .Values.memory }}}}
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes: [{name: tls, secret: {secretName: parcel-tls}}]
