"""The few widgets that every view shares."""
