"""The Replay view."""
