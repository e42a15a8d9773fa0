"""Agents that never started, died, or failed their test."""
