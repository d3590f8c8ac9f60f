"""One file for each measurement. Its name selects it, and its docstring heads its figures."""
