"""What answers in a run."""
