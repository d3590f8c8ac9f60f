"""Use cases that reach across the features: erasing, deleting, recovering and disarming."""
