"""A home in one tar.gz, and back."""
