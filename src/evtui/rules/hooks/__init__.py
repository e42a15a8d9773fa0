"""Rules for hooks that failed, were normalized wrongly, or did not keep the agent working."""
