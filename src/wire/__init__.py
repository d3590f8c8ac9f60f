"""What goes over HTTP: Structs, limits and error codes, shared by the daemon and the client."""
