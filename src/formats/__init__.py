"""Everyday formats, read and written the same way by the daemon, the client and the commands."""
