import re
import shlex
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest
from cyclopts import CycloptsError
from markdown_it import MarkdownIt

from turnlog.cli.table import app
from turnlog.client.agent import AgentClient
from turnlog.client.home import Client

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def command_lines():
    """Each `turnlog` line of a shell block, without its leading variables, redirections and comment."""
    for page in PAGES:
        blocks = [token.content for token in tokens(page) if token.type == "fence" and token.info == "sh"]
        for line in "".join(blocks).replace("\\\n", "").splitlines():
            words = dropwhile(re.compile(r"\w+=").match, shlex.split(line, comments=True))
            if next(words, None) == "turnlog":
                yield page.name, list(takewhile(lambda word: word not in ("<", ">", ">>", "|", "&", "&&"), words))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    return [child.attrs.get("href") or child.attrs["src"] for child in inline if child.type in ("link_open", "image")]


def anchors(page):
    found = tokens(page)
    headings = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_that_the_manual_shows_parses():
    lines, wrong = list(command_lines()), []
    for name, words in lines:
        try:
            app.parse_args(words, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            wrong.append(f"{name}: turnlog {shlex.join(words)}: {error}")
    assert lines
    assert not wrong


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    wanted, broken = {}, []
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            wanted.setdefault(page.parent / path if path else page, set()).add(anchor)
    for target, named in wanted.items():
        if not target.exists():
            broken.append(str(target))
        elif named := named - {""}:
            broken += [f"{target}#{anchor}" for anchor in named - anchors(target)]
    assert not broken


def test_the_readme_links_to_every_page():
    assert not set(PAGES[1:]) - {ROOT / link for link in links(ROOT / "README.md")}


@pytest.mark.parametrize(("head", "client"), [("`home.agent(id_or_name)`", AgentClient), ("`home`", Client)])
def test_the_manual_lists_exactly_the_clients_methods(head, client):
    table = (ROOT / "docs/python.md").read_text().split(f"| {head} | Methods |")[1].split("\n\n")[0]
    methods = {name for name in dir(client) if not name.startswith("_")} - {"agent", "close"}
    assert set(re.findall(r"`(\w+)`", table)) == methods
