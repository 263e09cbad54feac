apiVersion: v1
kind: Secret
metadata: {name: parcel-tls, labels: {{ include "labels" . }}}
stringData: {tls.crt: {{ quote .Values.tls.crt }}, tls.key: {{ quote .Values.tls.key }}}
---
apiVersion: v1
kind: Service
metadata: {name: parcel-webhook, labels: {{ include "labels" . }}}
spec:
  selector: {app.kubernetes.io/name: {{ .Values.webhook.selects }}}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ .Release.Name }}-parcel, labels: {{ include "labels" . }}}
webhooks:
  - name: check.{{ include "group" . }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    clientConfig:
      caBundle: {{ b64enc .Values.tls.ca | quote }}
      service:
        name: parcel-webhook
        namespace: {{ .Values.webhook.serviceNamespace | default .Release.Namespace }}
        path: /check
    {{- if .Values.webhook.coversPods }}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}
    {{- end }}
    rules:
      - apiGroups: [{{ include "group" . }}]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [parcels]
      {{- if .Values.webhook.coversPods }}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      {{- end }}
