"""Checking, rebuilding, exporting and resetting a home, with or without a daemon."""
