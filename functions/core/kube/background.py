"""Threads for requests that need not wait for each other."""

from concurrent.futures import ThreadPoolExecutor

# Apart, since a write may wait for its turn at a Lease. No task here starts another.
READERS = ThreadPoolExecutor(24, "reader")
WRITERS = ThreadPoolExecutor(24, "writer")
GATHERERS = ThreadPoolExecutor(8, "gatherer")  # of logs and custom resources
