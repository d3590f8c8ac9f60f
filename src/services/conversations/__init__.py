"""Making, reading, editing, importing and exporting conversations."""
