import asyncio
import io
import random
import sys

import pyte
import pytest

from tests.support.daemon import eventually
from turnlog.cli.display.markdown import streaming
from turnlog.cli.display.markdown.blocks import markdown_lines

REPLY = """\
# Report

Revenue **grew** in the third quarter, although `costs` rose faster.

1. one
1. two, which is long enough to need a second line

   - within

| Place | Sum |
|---|--:|
| 東京<br>Zürich | 1,234.50 |

```python
x = 1

y = 2
```
The end."""
SHOWN = """\
Report

Revenue grew in the third quarter,
although costs rose faster.

1. one
2. two, which is long enough to need a
   second line
   • within

Place        Sum
──────  ────────
東京    1,234.50
Zürich

─── python
x = 1

y = 2
───

The end."""


def rows(source, width=40):
    return [line.plain for line in markdown_lines(source, width)]


async def test_a_terminal_gets_markdown_while_it_streams_and_a_pipe_gets_the_text(cli, scripted, terminal):
    scripted.say(REPLY, hold=True)
    chat = terminal("chat", "assistant", "go", rows=8, columns=40)
    await eventually(lambda: chat.shown() == SHOWN)
    chat.type("stray keys\r")
    chat.type("\x03")
    assert await chat.exit_code() == 1
    assert chat.shown() == f"{SHOWN}\nThe run was cancelled."
    scripted.say(REPLY)
    assert (await cli("chat", "assistant", "again")).out == f"{REPLY}\n"


@pytest.mark.parametrize("seed", range(3))
async def test_however_a_reply_is_cut_up_the_screen_ends_the_same(seed, monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    tall = "\n".join(f"| {n} | {'w' * n} |" for n in range(1, 12))
    source, cuts = f"{REPLY}\n\n|a|b|\n|-|-|\n{tall}\n\n{'word ' * 70}\n\n#tag", random.Random(seed)
    for name, value in {"COLUMNS": "40", "LINES": "6", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stdout", out := Screen())
    monkeypatch.setattr(streaming, "LEAST_PAUSE", 0)
    monkeypatch.setattr(streaming, "PAUSE_PER_WORK", 0)
    reply, left = streaming.MarkdownReply(), source
    while left:
        size = cuts.randint(1, 20)
        reply.add(left[:size])
        left = left[size:]
        await asyncio.sleep(0.001)
    reply.end()
    screen = pyte.HistoryScreen(40, 6, history=1000)
    pyte.Stream(screen).feed(out.getvalue().replace("\n", "\r\n"))
    above = ["".join(row[x].data for x in range(40)) for row in screen.history.top]
    assert "\x1b[A" in out.getvalue()
    assert "\n".join(row.rstrip() for row in above + screen.display).strip() == "\n".join(rows(source))


def test_chinese_is_bold_before_a_letter_and_wraps_without_leading_punctuation():
    first, second = markdown_lines("**重要：**请确认，谢谢", 12)
    assert (first.plain, second.plain) == ("重要：请确", "认，谢谢")
    assert [(span.start, span.end, span.style) for span in first.spans] == [(0, 3, "bold")]


def test_html_stays_text_and_no_address_is_hidden_or_broken():
    address = "https://example.com/" + "x" * 60
    assert rows(f"<b>a</b><br> [b]({address})") == ["<b>a</b><br> b", f"({address})"]
    assert rows("[a][1]\n\n[1]: https://example.com") == ["[a][1]", "", "[1]: https://example.com"]


def test_no_spelling_of_a_control_code_reaches_the_terminal():
    codes = "\x1b[2J &#27; &#x202e; <http://a.b/%1b%07%e2%80%ae> `\x9b`"
    for source in (codes, f"# {codes}", f"|{codes}|\n|-|\n|{codes}|", f"```{codes}\n{codes}"):
        shown = "".join(rows(source, 200))
        assert shown.isprintable() and r"\x1b[2J" in shown


def test_a_table_that_is_too_wide_keeps_its_numbers_whole():
    assert rows("|a|b|\n|-|-|\n|1,234,567.89|9,876,543.21|", 20) == ["a: 1,234,567.89", "b: 9,876,543.21"]


def test_stars_between_digits_stay():
    assert rows("2*3*4 is not 2**3 or 3**2, but **24**") == ["2*3*4 is not 2**3 or 3**2, but 24"]


async def test_a_file_that_the_model_none_reads_is_not_taken_for_markdown(api, terminal):
    (api.workspace / "a.py").write_text("# note\n__init__\n")
    conversation = await api.new()
    for words in (("chat", "assistant", "/read a.py"), ("conversation", "show", "assistant", conversation)):
        shown = terminal(*words)
        assert await shown.exit_code() == 0
        assert shown.shown().endswith("\n# note\n__init__")


async def test_usage_keeps_its_figures_whole_on_a_narrow_terminal(cli, scripted, terminal):
    await cli("chat", "assistant", "go")
    usage = terminal("usage", "--by", "model", columns=40)
    assert await usage.exit_code() == 0
    assert {"Model: openai-chat:scripted", "Input: 10", "Cost: unknown"} <= set(usage.shown().splitlines())
