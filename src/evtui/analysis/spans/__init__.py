"""Runs, tasks, sessions, tool calls, hooks and requests as spans of time with a status."""
