"""What a person does in a browser, and what the browser does meanwhile."""

import re
from pathlib import Path

CHAT = "/agents/assistant"
CONVERSATIONS = f"{CHAT}/conversations"
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}


class Visitor:
    """One browser profile, with the `urls` that its tabs asked for and the `errors` that they logged."""

    def __init__(self, context, token):
        self.context, self.token = context, token
        self.urls, self.errors, self._provoked = [], [], []
        context.on("request", lambda request: self.urls.append(request.url))
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        context.on("console", self._logged)

    def provokes(self, failure, path):
        """Chromium logs every failed request as an error. Excuse those with this status or reason at this path."""
        self._provoked.append(re.compile(rf"Failed to load resource: .*{failure}.* at \S+{re.escape(path)}(\?\S*)?"))

    async def sign_in(self, page):
        await page.get_by_label("Token").fill(self.token)
        await button(page, "Sign in").click()

    def _logged(self, message):
        line = f"{message.text} at {message.location['url']}"
        if message.type == "error" and not any(pattern.fullmatch(line) for pattern in self._provoked):
            self.errors.append(line)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def draft(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def messages(page):
    return page.locator("#messages article.message")


async def attach(page, name, data):
    await page.get_by_label("Attach", exact=True).set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": data}
    )
    await page.locator("#attachments li", has_text=name).wait_for()


async def send(page, text):
    await draft(page).fill(text)
    await button(page, "Send").click()


async def download(page, within):
    """The name and bytes that the Download link gives."""
    async with page.expect_download() as started:
        await link(within, "Download").click()
    file = await started.value
    return file.suggested_filename, Path(await file.path()).read_bytes()


async def scrolls_sideways(page):
    return await page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
