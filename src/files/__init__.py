"""What reads and makes real files. It runs in a confined child process, and the daemon never imports it."""
