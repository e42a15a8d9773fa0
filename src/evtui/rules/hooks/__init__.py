"""Hooks that failed, were described wrongly, or did not keep the agent working."""
