"""The diagnostic rules. Each rule reads facts from a scenario and yields observations."""
