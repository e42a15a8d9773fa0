"""What can be wrong. Each rule reads facts from the model and yields observations."""
