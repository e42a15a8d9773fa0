"""Rules for SDK runs that ended badly, never ended, or had errors along the way."""
