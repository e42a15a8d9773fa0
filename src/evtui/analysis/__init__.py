"""Analysis across all producers: the scenario, its links, spans, timeline and heuristics."""
