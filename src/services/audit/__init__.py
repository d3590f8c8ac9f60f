"""Reading the past from the log itself: a timeline, the state at a position, and one thing's story."""
