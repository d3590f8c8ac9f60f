"""An Agent's Markdown on a terminal. Rich's own drops HTML, cuts cells short, and breaks long commands and URLs."""
