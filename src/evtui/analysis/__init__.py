"""What follows from the records of all producers together: the scenario, its links, spans, timeline and heuristics."""
