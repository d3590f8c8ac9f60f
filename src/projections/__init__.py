"""The views: one file for each, with its tables, how events fill them, and its queries."""
