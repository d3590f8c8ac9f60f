"""Drawing a Vega-Lite spec over a table."""
