"""The Teams' folders: reaching their files safely, and knowing which run wrote each."""
