from importlib.metadata import version

from litestar import get

from ...runtime.service import Service
from ...services.maintenance import status
from ...storage.database import Db
from ..access import READ
from ..request import ApiRequest


@get("/api/metrics", opt=READ, media_type="text/plain; version=0.0.4")
async def get_metrics(request: ApiRequest) -> str:
    """Counts of runs, tokens, cost and room, for Prometheus."""
    return await (await request.swept()).read_in_thread(_text, request.service)


def _text(db: Db, service: Service) -> str:
    from ...services.maintenance import metrics  # a daemon that nobody scrapes never loads Prometheus's library

    return metrics.text(db, status.of(db, service.store.home, version("turnlog"), service.telegram.problem))
