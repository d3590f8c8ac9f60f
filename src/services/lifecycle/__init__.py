"""Use cases that reach across the features: erasing, deleting and recovering."""
