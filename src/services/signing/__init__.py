"""The home's signing key, and what it signs."""
