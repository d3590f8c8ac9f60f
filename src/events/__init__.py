"""The domain: one file for each stream, with its events, state and rules. No I/O and no clock."""
