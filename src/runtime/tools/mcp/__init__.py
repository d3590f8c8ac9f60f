"""The tools of an Agent's MCP servers, connected for the length of one run."""
