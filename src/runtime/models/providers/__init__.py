"""Real models: one request to a provider, and its reply. Start at `provider.py`."""
