"""opmedic: event functions and a command line that repair stuck Kubernetes operators."""
