"""How the commands print things."""
