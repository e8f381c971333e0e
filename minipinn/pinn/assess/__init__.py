"""Judging a trained solution."""
