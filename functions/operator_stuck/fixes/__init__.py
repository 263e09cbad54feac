"""The cures that `opmedic fix` carries out. docs/architecture.md says how to add one."""
