"""The terminal tool, one file for each noun."""
