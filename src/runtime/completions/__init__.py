"""Chat Completions: admitting a question, and telling its run as one text."""
