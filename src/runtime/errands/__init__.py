"""Work that holds an Agent's lease and is no run: compact, truncate and review."""
