"""Capturing files, and handing them out."""
