"""Work that holds a lease and is no run: editing a history, a review, recording and importing."""
