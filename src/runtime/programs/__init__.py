"""Starting the owner's programs confined, their keys, and the socket through which they deliver files."""
