"""What opmedic remembers, in Leases of its own namespace."""
