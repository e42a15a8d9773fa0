"""Screenshots of the explorer on the sample bundles. `python -m screenshots` regenerates them."""
