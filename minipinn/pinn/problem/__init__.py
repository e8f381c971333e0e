"""Posing a problem. Start at `problem.py`."""
