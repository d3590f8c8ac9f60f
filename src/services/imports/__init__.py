"""Importing session files: what is new in one, and its own bytes."""
