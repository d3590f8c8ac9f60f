"""A run from its start to its exit: who starts it, what it is given, and where its messages go."""
