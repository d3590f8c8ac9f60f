"""The home in an object store, encrypted: its format, and the way back. `runtime/replica/` keeps it current."""
