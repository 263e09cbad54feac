# A plain Prometheus rule file. The chart adds one series for each function that it installs:
#   {record: opmedic_expected_function, expr: vector(1), labels: {function: TARGET}}
groups:
  - name: opmedic
    rules:
      # Your operators. A scrape that has a `namespace` of its own renames the finding's to
      # `exported_namespace`. OpenShift also overwrites the alert's, and fails a rule whose alerts
      # then look alike, hence `object_namespace`. The 3 minutes bridge a restart of the function.
      - alert: OpmedicOperatorStuck
        expr: >-
          label_replace(max by (rule, kind, namespace, name) (label_replace(
            max_over_time(opmedic_open_findings[3m]),
            "namespace", "$1", "exported_namespace", "(.+)"
          )), "object_namespace", "$1", "namespace", "(.*)") > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }}: {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.name }}"
          description: opmedic has not repaired this. `opmedic diagnose` gives the cause and how to fix it.

      - alert: OpmedicRepairNotRecovered
        expr: >-
          label_replace(max by (rule, kind, namespace, name) (label_replace(
            max_over_time(opmedic_unrecovered_repairs[3m]),
            "namespace", "$1", "exported_namespace", "(.+)"
          )), "object_namespace", "$1", "namespace", "(.*)") > 0
        labels: {severity: warning}
        annotations:
          summary: "The repair of {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.name }} did not help"
          description: "`opmedic history` shows the repair, and `opmedic diagnose` shows what blocks the operator now."

      - alert: OpmedicBudgetExhausted
        expr: >-
          sum by (rule, outcome) (
            increase(opmedic_findings_total{outcome=~"budget-exhausted|ceiling-reached"}[10m])
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} is held back: {{ $labels.outcome }}"
          description: The fault returns after each repair. `opmedic diagnose` names the object.

      # opmedic itself.
      - alert: OpmedicRepairsFailing
        expr: sum by (rule) (increase(opmedic_findings_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Repairs of {{ $labels.rule }} keep failing"
          description: The function's log gives the cause, such as a missing permission.

      # An expected function that has no series counts as one that has never swept. Where
      # nothing says which are expected, those of the last hour are.
      - alert: OpmedicSweepStopped
        expr: >-
          time() - (
            max by (function) (opmedic_last_sweep_timestamp_seconds)
            or 0 * max by (function) (opmedic_expected_function{function!="notify"})
            or (
              max by (function) (max_over_time(opmedic_last_sweep_timestamp_seconds[1h]))
              unless on () opmedic_expected_function
            )
          ) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.function }} is not sweeping"
          description: Check its pod. On Knative, also check its Trigger, the Broker and the PingSource.

      # A sweep that may list objects but not read them finishes, and has no finding to count.
      - alert: OpmedicSweepsFailing
        expr: >-
          sum by (function) (
            increase(opmedic_requests_total{trigger="sweep", code!~"2.."}[5m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Sweeps of {{ $labels.function }} keep ending in an error"
          description: The function's log gives the cause, such as a missing permission.

      - alert: OpmedicAbsent
        expr: absent(opmedic_last_sweep_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No opmedic function reports a sweep
          description: Its pods or Knative may be down. `opmedic repair` works without them.

      # The path of events: three errors or more, and no sign that most succeed again.
      # A 405 is a probe or a browser, not an event.
      - alert: OpmedicEventsFailing
        expr: >-
          sum by (function) (
            increase(opmedic_requests_total{trigger="event", code!~"2..|405"}[30m])
          ) > 2.5
          unless sum by (function) (
            increase(opmedic_requests_total{trigger="event", code=~"2.."}[10m])
          ) > sum by (function) (
            increase(opmedic_requests_total{trigger="event", code!~"2..|405"}[10m])
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most events for {{ $labels.function }} end in an error"
          description: The function's log gives the cause.

      # Only this function hears of every pod; the others can be rightly idle for days.
      # increase() misses the request that starts a series, hence the term with `offset`.
      # `opmedic run` knows the state of its watches, and needs neither this guess nor the next.
      - alert: OpmedicEventsStopped
        expr: >-
          max by (function) (opmedic_last_sweep_timestamp_seconds{function="release_leader_lock"})
          unless on (function) (
            increase(opmedic_requests_total{trigger="event", code!="405"}[10m]) > 0
            or (
              opmedic_requests_total{trigger="event", code!="405"}
              unless opmedic_requests_total offset 10m
            )
          )
          unless on () opmedic_watch_up
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: No pod event has arrived for two hours
          description: If any pod has changed in that time, check the ApiServerSources and their adapters.

      # A repair changes an object that its function watches, so an event must follow.
      - alert: OpmedicSourceSilent
        expr: >-
          max by (function) (
            opmedic_last_sweep_timestamp_seconds
            and on (instance) increase(opmedic_findings_total{outcome="repaired"}[1h]) > 0
          )
          unless on (function) (
            increase(opmedic_requests_total{trigger="event", code!="405"}[70m]) > 0
            or (
              opmedic_requests_total{trigger="event", code!="405"}
              unless opmedic_requests_total offset 70m
            )
          )
          unless on () opmedic_watch_up
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.function }} got no event for its own repair"
          description: Faults are now found only by sweeps. Check its Triggers and the ApiServerSources.

      - alert: OpmedicWatchDown
        expr: max by (kind, selector) (opmedic_watch_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "opmedic cannot watch {{ $labels.kind }}"
          description: Its log and its /healthz give the cause, such as a missing permission.

      # Messages.
      - alert: OpmedicNotificationsFailing
        expr: max(opmedic_notify_failing_urls) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A notification URL is wrong, or does not accept messages
          description: The log of notify gives the URL's line number. Messages wait until it works.

      - alert: OpmedicNotificationsLost
        expr: sum(increase(opmedic_notify_announcements_total{outcome="lost"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A message was dropped before it reached every URL
          description: A URL has been down for days, or during a burst of findings. `opmedic diagnose` shows what is open.

      - alert: OpmedicNotifyAbsent
        expr: >-
          max by (function) (opmedic_expected_function{function="notify"})
          unless on () opmedic_notify_urls
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: notify is not running, so no message is sent
          description: Check its pod.
