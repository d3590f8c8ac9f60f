"""`draw_chart` draws what the table holds, or says why not."""

import json

import pytest
from PIL import Image

from tests.support.daemon import events_in
from tests.support.documents import workbook

RED = (255, 0, 0)
BARS = {
    "mark": {"type": "bar", "color": "red"},
    "encoding": {"x": {"field": "item", "type": "nominal"}, "y": {"field": "sold", "type": "quantitative"}},
}
SALES = "item,sold,day\ntea,10,03/04/2026\nrice,5,05/04/2026\n"


def red_pixels(path):
    with Image.open(path) as image:
        return {color: count for count, color in image.convert("RGB").getcolors(2**24)}.get(RED, 0)


def bars(**channels):
    return {**BARS, "encoding": {**BARS["encoding"], **channels}}


async def draw(api, model, spec, table=SALES):
    (api.workspace / "sales.csv").write_text(table)
    model.call("draw_chart", spec=json.dumps(spec), data="sales.csv", path="chart.png")
    messages = await api.messages((await api.chat("Draw it"))[0]["conversationId"])
    return next(message["content"] for message in messages if message["role"] == "tool")


async def test_a_sheet_is_drawn_also_when_a_columns_name_has_a_dot(api, scripted):
    (api.workspace / "book.xlsx").write_bytes(workbook(A=[["x"], [1]], B=[["item", "incl. VAT"], ["tea", 3]]))
    spec = bars(y={"field": "incl. VAT", "type": "quantitative", "aggregate": "sum"})
    scripted.call("draw_chart", spec=json.dumps(spec), data={"path": "book.xlsx", "sheet": "B"}, path="out/chart.png")
    assert not events_in(await api.chat("Draw it"), "tool_error")
    assert red_pixels(api.workspace / "out/chart.png") > 10_000


async def test_dates_and_years_stay_what_they_are_in_any_zone(api, scripted, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    spec = bars(color={"field": "year", "type": "temporal"}, opacity={"field": "day", "type": "temporal"})
    spec["transform"] = [{"filter": "date(datum.day) == 1 && hours(datum.day) == 0 && year(datum.year) == 2025"}]
    assert "Drew chart.png" in await draw(api, scripted, spec, "item,sold,day,year\ntea,10,2026-03-01,2025\n")


REFUSED = {
    "fetches nothing": {**BARS, "layer": [{"data": {"url": "sales.csv"}}]},
    "no image": {**BARS, "mark": "image"},
    "no column 'Sold'. It has 2 rows (item": bars(y={"field": "Sold", "type": "quantitative"}),
    "no column 'price'": {**BARS, "transform": [{"calculate": "datum.price * 2", "as": "sold"}]},
    "'item' of sales.csv is not numbers": bars(y={"field": "item", "type": "quantitative"}),
    "dateOrder": bars(x={"field": "day", "type": "temporal"}),
    "would be empty": {**BARS, "transform": [{"filter": "datum.sold > 99"}]},
    "over the limit of 4,000": {**BARS, "width": 100_000},
    "cannot be drawn": {"encoding": {}},
    "no mark 'pie'": {**BARS, "mark": "pie"},
    "a JSON object": [],
}


@pytest.mark.parametrize("cause", REFUSED)
async def test_a_chart_that_would_be_wrong_is_refused_with_its_cause(api, scripted, cause):
    assert cause in await draw(api, scripted, REFUSED[cause])
    assert not (api.workspace / "chart.png").exists()


async def test_too_many_rows_are_refused_and_never_left_out(api, scripted):
    assert "20,001 rows" in await draw(api, scripted, BARS, "item,sold\n" + "tea,1\n" * 20_001)
