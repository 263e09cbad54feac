"""The story that `opmedic demo` tells, and the checks that keep it true."""
