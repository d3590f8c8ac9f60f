"""The entry point."""

from cyclopts import App

from .serve import serve

app = App(name="turnlog")
app.command(serve)


def main() -> None:
    app()
