"""Analysis of agents' sessions."""
