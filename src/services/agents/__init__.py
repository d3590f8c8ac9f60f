"""Teams, Agents and what is set for them: policy, sources and notes."""
