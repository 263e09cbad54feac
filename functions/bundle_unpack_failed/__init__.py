"""Bundle unpack Jobs that OLM does not retry."""
