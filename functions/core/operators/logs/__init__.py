"""What an operator's log says is wrong. Rules start from `reading.py`."""
