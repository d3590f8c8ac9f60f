import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from tests.api.web.visitor import Visitor

AXE = Path(__file__).parent / "axe/node_modules/axe-core/axe.min.js"
# Chromium would draw its own toolbar as web pages, for a second of CPU in each test.
TOOLBAR = "InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIOmniboxPopup"
# Only the last --disable-features counts, so these repeat what Playwright turns off.
UNSTEADY = "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding"
ONLINE = "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
FLAGS = [
    f"--disable-features={TOOLBAR},{UNSTEADY},{ONLINE},SpareRendererForSitePerProcess",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 20_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
async def visitor(api):
    """A signed-out browser. Whatever the test, a console error or a request to another origin fails it."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        context = await browser.new_context(base_url=api.url)
        context.set_default_timeout(PATIENCE_MS)
        visitor = Visitor(context, (api.home / "owner.token").read_text().strip())
        yield visitor
        await browser.close()
    assert visitor.errors == []
    assert [url for url in visitor.urls if not url.removeprefix("blob:").startswith(f"{api.url}/")] == []


@pytest.fixture
async def page(visitor):
    """A signed-in tab, not yet on any page."""
    assert (await visitor.context.request.post("/api/login", data={"token": visitor.token})).ok
    return await visitor.context.new_page()


@pytest.fixture
def axe():
    """axe-core's source."""
    if not AXE.exists():
        pytest.skip("needs axe-core: npm install --prefix tests/api/web/axe --no-package-lock --ignore-scripts")
    return AXE.read_text()
