"""An agent's sessions and events, in one form for every producer."""
