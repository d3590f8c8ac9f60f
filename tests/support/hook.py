"""A notify URL on loopback."""

from aiohttp import web


class Hook:
    """It answers with `status`, and keeps each POST's body and headers."""

    async def __aenter__(self):
        self.posts, self.status, app = [], 204, web.Application()
        app.router.add_post("/", self._take)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.environment = {"TURNLOG_NOTIFY_URL": f"http://127.0.0.1:{self._runner.addresses[0][1]}/"}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _take(self, request):
        self.posts.append((await request.read(), dict(request.headers)))
        return web.Response(status=self.status)
