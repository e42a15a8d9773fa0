"""Runs the rules, and turns their observations into ranked findings and verdicts."""
