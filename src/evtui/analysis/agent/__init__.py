"""Analysis of agent sessions."""
