import re
import sys

import pytest

from turnlog.cli.table import COMMANDS_BY_TASK

CTRL_C_DURING_AN_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module = sys.argv.pop(1)
sys.addaudithook(lambda event, about: event == "import" and about[0] == module and signal.raise_signal(signal.SIGINT))
runpy.run_module("turnlog", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["msgspec", "cyclopts", "turnlog.client.home"])
async def test_ctrl_c_at_start_up_is_quiet(cli, module):
    stopped = await cli("status", command=[sys.executable, "-c", CTRL_C_DURING_AN_IMPORT, module], code=130)
    assert stopped.out == stopped.err == ""


async def test_help_groups_the_commands_with_the_first_steps_on_top(terminal):
    shown = terminal("--help", columns=80)
    assert await shown.exit_code() == 0
    assert re.findall(r"╭─ (.+?) ─", shown.shown()) == [*COMMANDS_BY_TASK, "Help"]
    assert re.findall(r"│ (\w+)", shown.shown())[:2] == ["serve", "chat"]
