"""Markdown and code as HTML. It is imported for the first page, since its libraries are slow to load."""
