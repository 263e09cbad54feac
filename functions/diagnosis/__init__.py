"""A cluster, a dump or a fleet in, a report out. It only reads, and prints nothing."""
