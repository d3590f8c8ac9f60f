"""Markdown as models write it: what it becomes, and how that looks in a browser."""

import pytest
from bs4 import BeautifulSoup
from playwright.async_api import expect

from tests.api.web.visitor import PHONE, button, scrolls_sideways
from turnlog.api.web.markup.highlighting import COLOURED_CHARACTERS
from turnlog.api.web.rendering import markdown
from turnlog.api.web.rendering import page as rendered_page
from turnlog.wire.errors import NotFound

NUMBERS = ["1,234,567.89", "1 234 567,89 €", "-$12,000.50", "2026-03-14", "12.5 %", "+41 44 668 18 00"]
ROW = "|".join(f"{number}|it was about {number} in the end" for number in NUMBERS)
TABLE = f"{'|Figure|Remark' * len(NUMBERS)}|\n{'|--:|---' * len(NUMBERS)}|\n|{ROW}|"
CODE = 'def greet(name):\n\treturn "<b>" + name  # & more'
LINES_OF = """(root, text) => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), lines = [];
  for (let node; (node = walker.nextNode()); ) {
    const at = node.data.indexOf(text), range = new Range();
    if (at < 0) continue;
    range.setStart(node, at), range.setEnd(node, at + text.length);
    lines.push(new Set([...range.getClientRects()].map((box) => box.top)).size);
  }
  return lines;
}"""


def shown(text):
    return BeautifulSoup(markdown(text), "html.parser")


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("**重要：**请确认", ["重要："]),
        ("这是**“重点”**内容，**第二：**好", ["“重点”", "第二："]),
        ("これは*「大事」*です", ["「大事」"]),
        ("**스크립트(script)**는", ["스크립트(script)"]),
        ("**注意：**see `x`", ["注意："]),
        ("**甲*乙*丙**", ["甲乙丙", "乙"]),
        ("长 * 宽 * 高，文件_名_字，`**码：**字`", []),
        ("a**(b)**c", []),
    ],
)
def test_emphasis_needs_no_space_in_scripts_that_use_none(text, marked):
    assert [found.text for found in shown(text).select("strong, em")] == marked


def test_only_a_break_in_a_cell_is_taken_for_html():
    page = shown("|a<br>b|\n|-|\n|**c<BR/>d**<br />e|\n|`<br>` \\<br> &lt;br> <b>1</b><br x>|\n\nf<br>g")
    assert [len(cell.select("br")) for cell in page.select("th, td, p")] == [1, 2, 0, 0]
    assert [one.text for one in page.select("td, p")[1:]] == ["<br> <br> <br> <b>1</b><br x>", "f<br>g"]


@pytest.mark.parametrize("language", ["", "Python", "js:app.js", "html", "yml", '"><img', "unheard-of"])
@pytest.mark.parametrize("code", [f"\n{CODE}\n\n", "$ ls <img src=x>\n" + "x" * COLOURED_CHARACTERS], ids=len)
def test_colours_never_change_the_code(language, code):
    page = shown(f"```{language}\n{code}\n```")
    assert page.code.text == f"{code}\n"
    assert {tag.name for tag in page.find_all()} <= {"div", "button", "pre", "code", "span"}


async def test_a_reply_keeps_numbers_whole_and_its_code_is_coloured_and_copied(api, page):
    echo = await api.add_agent("echo", command=["cat"], confined=False)
    await api.chat(f"**重要：**请确认\n\n{TABLE}\n\n```python\n{CODE}\n```", echo)
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await page.set_viewport_size(PHONE)
    await page.goto("/agents/echo")
    reply = page.locator("article.assistant")
    await expect(reply.locator("strong")).to_have_text("重要：")
    assert [await reply.evaluate(LINES_OF, number) for number in NUMBERS] == [[1, 1]] * len(NUMBERS)
    await expect(reply.locator("td").first).to_have_css("text-align", "right")
    assert await page.locator("#scroller").evaluate("box => box.scrollWidth === box.clientWidth")
    colours = await reply.locator("code, code span").evaluate_all("all => all.map(x => getComputedStyle(x).color)")
    assert len(set(colours)) >= 4
    await button(reply, "Copy the code").press("Enter")
    await expect(button(reply, "Copied")).to_be_visible()
    assert await page.evaluate("navigator.clipboard.readText()") == CODE

    await page.evaluate("window.board = navigator.clipboard; delete Navigator.prototype.clipboard")  # as on plain HTTP
    await page.evaluate("board.writeText('')")
    await reply.locator(".copy").click()
    assert (await page.evaluate("board.readText()")).rstrip() == CODE


async def test_a_markdown_result_is_formatted_and_loads_nothing(api, page, visitor):
    text = f"# Plan\n\n![chart](/chart.png) <img src=/pixel.png> [run](javascript:alert(1))\n\n{TABLE}\n"
    await page.set_viewport_size(PHONE)
    await page.goto(f"/results/{await api.deliver('plan.md', text.encode())}")
    preview = page.locator("#preview")
    await expect(preview.get_by_role("heading")).to_have_text("Plan")
    await expect(preview).to_contain_text("<img src=/pixel.png> [run](javascript:alert(1))")
    assert [url for url in visitor.urls if url.endswith(".png")] == []
    assert not await scrolls_sideways(page)
    await page.get_by_text("Show the source").click()
    assert await page.locator("#source-text").inner_text() == text


async def test_a_table_preview_keeps_numbers_whole(api, page):
    rows = [[f"Column {index}" for index in range(len(NUMBERS))], NUMBERS]
    result = await api.deliver("figures.csv", "".join(";".join(row) + "\n" for row in rows).encode())
    await page.set_viewport_size(PHONE)
    await page.goto(f"/results/{result}")
    assert [await page.locator("#preview table").evaluate(LINES_OF, one) for one in NUMBERS] == [[1]] * len(NUMBERS)


def test_an_error_page_shows_commands_as_code_and_what_it_quotes_as_text():
    message = "There is no Agent '<b>*a*</b>`<i>`'. See `turnlog agent list`."
    said = BeautifulSoup(rendered_page("error.html", 404, error=NotFound(message)).content, "html.parser").main.p
    assert said.text == message.replace("`", "")
    assert [(tag.name, tag.text) for tag in said.find_all()] == [("code", "<i>"), ("code", "turnlog agent list")]
