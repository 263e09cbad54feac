"""opmedic beside the real OLM, whose programs the person supplies. See docs/contributing.md."""
