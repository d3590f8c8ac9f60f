"""Finding words in conversations, and keeping the index for that up to date."""
