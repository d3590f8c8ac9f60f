"""Talking to an Agent from a terminal."""
