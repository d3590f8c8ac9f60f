"""Use cases. A function that takes a `Transaction` is a command, run by `Store.write`."""
