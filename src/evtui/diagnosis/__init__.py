"""Observations as ranked findings and verdicts."""
