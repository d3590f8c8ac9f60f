"""What the application loads."""

import subprocess
import sys


def test_building_the_app_loads_no_library_that_only_some_homes_need():
    check = (
        "import sys, turnlog.api.server as server; server._litestar(); "
        "print({'pydantic', 'opentelemetry', 'jinja2', 'markdown_it', 'bs4', 'prometheus_client'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
