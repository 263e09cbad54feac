"""A Fix in: its steps are shown, run as the user, and checked. Only `opmedic fix` gets here."""
