from importlib.metadata import version

from litestar import get

from ...storage.database import Db
from ...wire.system import Status
from ..access import READ
from ..request import ApiRequest


@get("/api/metrics", opt=READ, media_type="text/plain; version=0.0.4")
async def get_metrics(request: ApiRequest) -> str:
    """Counts of runs, tokens, cost and room, for Prometheus."""
    store = await request.swept()
    return await store.read_in_thread(_text, await request.service.status(version("turnlog")))


def _text(db: Db, status: Status) -> str:
    from ...services.monitoring import metrics  # a daemon that nobody scrapes never loads Prometheus's library

    return metrics.text(db, status)
