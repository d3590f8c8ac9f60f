"""Making, reading, editing, erasing, importing and exporting conversations."""
