"""The Hooks view."""
