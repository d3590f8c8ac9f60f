"""One file for each outside framework, on the public client alone."""
