"""One thing's story, as `audit explain` tells it and a proof signs it. Start at `stories.py`."""
