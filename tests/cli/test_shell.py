"""`--version`, and completion in the real shells."""

import shutil
import subprocess
from importlib.metadata import version

import pytest

from tests.support.daemon import TURNLOG

# Each prints what a Tab after $LINE offers, with the script in the file `script`.
PRESS_TAB = {
    "bash": """
        source ./script
        read -ra COMP_WORDS <<<"$LINE"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$LINE COMP_POINT=${#LINE}
        read -r function < <(complete -p turnlog | sed 's/.*-F //; s/ .*//')
        "$function" turnlog "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """,
    # zsh completes only in its line editor, so this types there, and has the line echoed.
    "zsh": r"""
        zmodload zsh/zpty
        zpty editor zsh -fi
        zpty -w editor 'bindkey -e; autoload compinit; compinit -u -D; source ./script; echo $((6*7))ready'
        zpty -r editor seen '*42ready*'
        zpty -w editor "$LINE"$'\t $((6*7))end\C-aecho '
        zpty -r editor seen '*42end*'
        echo ${${(f)seen}[-1]}
    """,
    "fish": "source ./script; complete --do-complete $LINE",
}
OFFERS = {
    "turnlog appro": "approval",
    "turnlog result dow": "download",
    "turnlog result download 1a2b --outp": "--output",
}


@pytest.mark.parametrize("words", [(), ("result",), ("result", "list")])
def test_version_is_the_packages_wherever_it_is_asked_for(words):
    assert subprocess.check_output([*TURNLOG, *words, "--version"], text=True).strip() == version("turnlog")


@pytest.mark.parametrize("shell", PRESS_TAB)
def test_tab_completes_commands_subcommands_and_flags(shell, tmp_path, monkeypatch):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "script").write_bytes(subprocess.check_output([*TURNLOG, "completion", shell]))
    monkeypatch.setenv("HOME", str(tmp_path))
    for line, wanted in OFFERS.items():
        monkeypatch.setenv("LINE", line)
        offered = subprocess.check_output([shell, "-c", PRESS_TAB[shell]], cwd=tmp_path, text=True, timeout=60)
        assert wanted in offered.split()
