"""Keeping the replica current."""
