"""The benchmarks. docs/tested.md gives their method."""
