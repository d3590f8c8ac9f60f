"""Starting the owner's programs, and the socket through which they deliver files."""
