"""Transcript files: their format, and reading, extending and making them."""
