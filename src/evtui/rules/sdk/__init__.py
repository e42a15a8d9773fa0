"""SDK runs that ended badly, never ended, or had trouble on the way."""
