"""One round of the safe repairs, made as the user and not by an installed host."""
