"""Rules for replay bundles: runs that failed, and bundles that are incomplete or altered."""
