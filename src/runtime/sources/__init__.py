"""Reading the databases that Agents may question."""
