"""Letting inputs in, and starting, ending and reading their runs."""
