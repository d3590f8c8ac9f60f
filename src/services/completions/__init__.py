"""Chat Completions: an Agent that is asked as if it were a model."""
