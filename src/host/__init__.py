"""The machine's disk and addresses, as the daemon and the client both use them."""
