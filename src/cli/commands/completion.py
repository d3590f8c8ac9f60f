"""`turnlog completion`."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from ..table import app

HOW = """Save the script, and again after an upgrade. It works in new terminals.

bash: save it as ~/.turnlog.bash, and end ~/.bashrc with `source ~/.turnlog.bash`.

zsh: save it as ~/.turnlog.zsh, and end ~/.zshrc, which must run compinit, with `source ~/.turnlog.zsh`.

fish: save it as ~/.config/fish/completions/turnlog.fish."""

# cyclopts only defines the function, which works from a file of the function's name and nowhere else.
ZSH_ENDING = """
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _cyclopts_turnlog "$@"; else compdef _cyclopts_turnlog turnlog; fi
"""


def completion(shell: Annotated[Literal["bash", "zsh", "fish"], Parameter(help=HOW)], /) -> None:
    """Print a script that completes commands and flags when you press Tab."""
    sys.stdout.write(app.generate_completion(shell=shell) + (ZSH_ENDING if shell == "zsh" else ""))
