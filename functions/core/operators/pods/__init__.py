"""Why a pod does not run. Rules start from `faults.py`, and finish with `closer_look.py`."""
