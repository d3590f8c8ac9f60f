"""What passes between the daemon and the child process that works on files."""
