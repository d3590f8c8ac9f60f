from typing import Annotated

from msgspec import Meta, Struct

from ...wire.file_jobs.documents import ChartData, DrawChart, Drawn
from .tool import Output, ToolError, ToolUse, tool
from .workspace_jobs import run_on_files


class Chart(Struct):
    spec: Annotated[str, Meta(description="A Vega-Lite spec as JSON, without `data`. Its fields are the columns.")]
    data: Annotated[str | ChartData, Meta(description="The path of a table, or an entry like those of query_files")]
    path: Annotated[str, Meta(description="Where to save the chart, ending in .png")]


@tool(Chart)
async def draw_chart(call: ToolUse, chart: Chart) -> Output:
    """Draw a chart of a table in the workspace (CSV, a sheet, JSON or Parquet), and save it there as a PNG."""
    if not chart.path.lower().endswith(".png"):
        raise ToolError(f"A chart is a PNG, so its path must end in .png, which {chart.path} does not.")
    data = ChartData(path=chart.data) if isinstance(chart.data, str) else chart.data
    drawn = await run_on_files(call, "draw_chart", DrawChart(chart.spec, data), Drawn, [data.path], chart.path)
    return Output(f"Drew {chart.path} ({drawn.width} by {drawn.height} pixels).\nRead {data.path}: {drawn.reading}")
