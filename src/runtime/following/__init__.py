"""Keeping up with folders of session files."""
