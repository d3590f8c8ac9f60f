"""What takes time: runs, their context, models and tools."""
