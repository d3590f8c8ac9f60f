import json

import pytest

from turnlog.cli.table import dispatch


@pytest.fixture
def audit(capsys):
    def run(*words):
        capsys.readouterr()
        dispatch(["audit", *map(str, words)])
        out = capsys.readouterr().out
        return [json.loads(line) for line in out.splitlines()] if "--json" in words else out

    return run
