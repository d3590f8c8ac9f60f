"""The text of documents. Each reader yields it piece by piece, and raises `FileJobError` for what it cannot read."""
