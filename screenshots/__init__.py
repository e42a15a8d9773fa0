"""Pictures of the explorer on the sample bundles. `python -m screenshots` takes them again."""
