"""`turnlog job`."""

from cyclopts import App

from ...formats.phrases import short
from ...wire.jobs import JobReply
from ..arguments import AgentName, Connected, Id, Json, Limit, Offset, full_id
from ..display.output import answer, page_footer, table, when

app = App(name="job")


@app.command(name="list")
async def list_jobs(
    agent: AgentName, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List an Agent's exports, newest first."""
    page = await client.agent(agent).jobs(limit=limit, offset=offset)
    rows = (
        (
            short(job.id),
            job.path,
            when(job.created_at),
            job.status,
            job.error or ("" if job.rows is None else f"{job.rows:,} rows"),
        )
        for job in page.jobs
    )
    listed = table(("Id", "File", "Started", "Status", "Outcome"), rows, wrap=("File", "Outcome"))
    answer(page, json, listed, page_footer(page, "jobs"))


@app.command
async def cancel(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Stop an export."""
    job = await client.cancel_job(await full_id(client, "job", id))
    answer(JobReply(job), json, f"Cancelled the export to {job.path}.")
