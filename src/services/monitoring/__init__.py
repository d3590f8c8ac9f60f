"""How a running home is doing: its status, its figures and what has gone wrong."""
