# Replies re-enter this Broker. They have the type opmedic.repaired and no extension attributes,
# and every Trigger asks for another type or for a `kind`, so they cannot loop.
#
# Each Trigger sets its own delivery. The in-memory channel is synchronous, so a retry stalls the
# watch behind it: an event gets one retry and a tick none, since the next sweep covers both.
# The timeouts are above the functions' own limits of 10 s for an event and 30 s for a sweep.
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: opmedic
  namespace: opmedic
