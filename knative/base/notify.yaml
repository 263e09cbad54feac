# Written by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: notify
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: notify
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [list]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [opmedic-told-9daeb79e7a636fd3eaff7a8d0434aab2]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: notify
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: notify}
subjects:
  - {kind: ServiceAccount, name: notify, namespace: "opmedic"}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: notify
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opmedic
      annotations:
        autoscaling.knative.dev/min-scale: "1"
        autoscaling.knative.dev/max-scale: "1"
        autoscaling.knative.dev/target: "8"
    spec:
      timeoutSeconds: 60
      serviceAccountName: notify
      enableServiceLinks: false
      containers:
        - name: function
          image: "opmedic"
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: {path: /healthz}
          livenessProbe:
            httpGet: {path: /healthz}
            initialDelaySeconds: 20
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 3
          env:
            - {name: FUNCTION_SOURCE, value: functions/finding_changed/main.py}
            - {name: FUNCTION_TARGET, value: notify}
            - {name: OPMEDIC_NOTIFY_FILE, value: /etc/opmedic-notify/urls}
          envFrom:
            - configMapRef: {name: opmedic-settings}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 25m
              memory: 128Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: notify, mountPath: /etc/opmedic-notify, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 16Mi}
        - name: notify
          secret: {secretName: "opmedic-notify", optional: true}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: notify-opened
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: opmedic.finding.opened
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: notify}
  delivery: {retry: 1, backoffPolicy: exponential, backoffDelay: PT0.5S, timeout: PT2S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: notify-repaired
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: opmedic.finding.repaired
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: notify}
  delivery: {retry: 1, backoffPolicy: exponential, backoffDelay: PT0.5S, timeout: PT2S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: notify-not-recovered
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: opmedic.finding.not-recovered
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: notify}
  delivery: {retry: 1, backoffPolicy: exponential, backoffDelay: PT0.5S, timeout: PT2S}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: notify-closed
  namespace: "opmedic"
  labels:
    app.kubernetes.io/part-of: opmedic
spec:
  broker: opmedic
  filter:
    attributes:
      type: opmedic.finding.closed
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: notify}
  delivery: {retry: 1, backoffPolicy: exponential, backoffDelay: PT0.5S, timeout: PT2S}
