"""One reader for each kind of session file that can be imported. `formats.py` lists them."""
