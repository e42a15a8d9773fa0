"""Replayed runs that failed, and bundles that are not whole."""
