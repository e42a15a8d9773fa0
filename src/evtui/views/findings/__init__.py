"""The Findings view."""
