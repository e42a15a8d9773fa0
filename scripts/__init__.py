"""Tools for working on evtui."""
