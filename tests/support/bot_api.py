"""Telegram's Bot API on loopback, with its documented offsets, conflicts, flood control and size limits."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.support.daemon import eventually

SECRET = "AAscripted-bot-secret_0123456789abc"
TOKEN = f"4242:{SECRET}"
BOT = {"id": 4242, "is_bot": True, "first_name": "Scripted", "username": "scripted_bot"}
OWNER, STRANGER, GROUP = 7_000_000_001, 7_000_000_002, -1_000_000_000_003
DOWNLOAD_BYTES, UPLOAD_BYTES = 20 * 2**20, 50 * 2**20
TEXT_UNITS, CAPTION_UNITS, ANSWER_UNITS, BUTTON_BYTES = 4096, 1024, 200, 64


class Refused(Exception):
    def __init__(self, status, description, **more):
        self.body = {"ok": False, "error_code": status, "description": description, **more}


@dataclass
class Sent:
    """What the bot sent. `buttons` maps labels to their data; `name` and `data` are a document's."""

    id: int
    chat: int
    text: str
    buttons: dict = field(default_factory=dict)
    name: str | None = None
    data: bytes | None = None


def _within(text, units, what):
    if len(text.encode("utf-16-le")) // 2 > units:
        raise Refused(400, f"Bad Request: {what} is too long")
    return text


def _person(person):
    return {"id": person, "is_bot": False, "first_name": "Person"}


def _message(message_id, chat, sender, **content):
    where = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
    return {"message_id": message_id, "date": 1_800_000_000, "chat": where, "from": sender, **content}


class BotApi:
    """It runs on the test's loop.

    Clear `downloads` to stall downloads, and `receipts` to leave sends unanswered once they are recorded.
    With `down`, every call is a 502. With `confirming` off, offsets are lost and updates come again.
    """

    def __init__(self):
        self.sent, self.answers, self.unconfirmed, self.calls = [], [], [], Counter()
        self.downloads, self.receipts = asyncio.Event(), asyncio.Event()
        self.downloads.set()
        self.receipts.set()
        self.confirming, self.too_early = True, 0
        self._down, self._poll, self._changed = False, None, asyncio.Event()
        self._ids, self._update_ids = count(1), count(500)
        self._files, self._refusals, self._flooded_until = {}, {}, {}

    async def __aenter__(self):
        app = web.Application(client_max_size=UPLOAD_BYTES)
        app.router.add_route("*", "/bot{token}/{method}", self._call)
        app.router.add_get("/file/bot{token}/files/{id}", self._download)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.environment = {"TURNLOG_TELEGRAM_TOKEN": TOKEN, "TURNLOG_TELEGRAM_API": self.url}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    # What people do

    def say(self, text, chat=OWNER, person=None, **content):
        self._post(chat, person, text=text, **content)

    def document(self, name, data, chat=OWNER, stated_size=True, **content):
        file = self._file(data, file_name=name)
        if not stated_size:
            del file["file_size"]
        self._post(chat, None, document=file, **content)
        return file["file_id"]

    def photo(self, data, chat=OWNER, **content):
        sizes = [self._file(b"thumbnail", width=90, height=90), self._file(data, width=1280, height=1280)]
        self._post(chat, None, photo=sizes, **content)

    def other(self, kind, chat=OWNER, **content):
        """Send a video, a voice message, a sticker or the like."""
        self._post(chat, None, **{kind: self._file(b"unread")}, **content)

    def press(self, sent, label, person=OWNER, chat=None):
        (data,) = [data for text, data in sent.buttons.items() if label.lower() in text.lower()]
        message = _message(sent.id, chat or sent.chat, BOT, text=sent.text)
        query = {"id": str(next(self._ids)), "from": _person(person), "chat_instance": "1", "data": data}
        self._update(callback_query=query | {"message": message})

    # What goes wrong

    @property
    def down(self):
        return self._down

    @down.setter
    def down(self, down):
        self._down = down
        self._wake()

    def refuse(self, method, status, description):
        """Refuse the next call of a method."""
        self._refusals[method] = Refused(status, description)

    def flood(self, method, seconds):
        """Answer 429 from the method's next call until `seconds` later; `too_early` counts the calls between."""
        description = f"Too Many Requests: retry after {seconds}"
        self._refusals[method] = Refused(429, description, parameters={"retry_after": seconds})

    def lose(self, file_id):
        """Keep a file known to getFile, and fail its download."""
        self._files[file_id] = None

    # What a test sees

    def texts(self, chat=OWNER):
        return [sent.text for sent in self.sent if sent.chat == chat and sent.data is None]

    def documents(self):
        return [(sent.chat, sent.name, sent.data) for sent in self.sent if sent.data is not None]

    async def settled(self):
        """Wait until the bot has confirmed every update."""
        await eventually(lambda: not self.unconfirmed)

    # The server

    def _file(self, data, **fields):
        file_id = f"file{next(self._ids)}"
        self._files[file_id] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data), **fields}

    def _post(self, chat, person, **content):
        self._update(message=_message(next(self._ids), chat, _person(person or chat), **content))

    def _update(self, **content):
        self.unconfirmed.append({"update_id": next(self._update_ids), **content})
        self._wake()

    def _wake(self):
        self._changed.set()
        self._changed = asyncio.Event()

    def _admit(self, request, method):
        self.calls[method] += 1
        now = asyncio.get_running_loop().time()
        if self._down:
            raise Refused(502, "Bad Gateway")
        if request.match_info["token"] != TOKEN:
            raise Refused(401, "Unauthorized")
        until, refusal = self._flooded_until.get(method, (0, None))
        if now < until:
            self.too_early += 1
            raise refusal
        if refusal := self._refusals.pop(method, None):
            self._flooded_until[method] = now + refusal.body.get("parameters", {}).get("retry_after", 0), refusal
            raise refusal

    async def _call(self, request):
        method = request.match_info["method"]
        form = {**request.query, **await request.post()}
        try:
            self._admit(request, method)
            if not (handler := getattr(self, f"_on_{method}", None)):
                raise Refused(404, "Not Found")
            return web.json_response({"ok": True, "result": await handler(form)})
        except Refused as refusal:
            return web.json_response(refusal.body, status=refusal.body["error_code"])

    async def _download(self, request):
        try:
            self._admit(request, "download")
        except Refused as refusal:
            return web.json_response(refusal.body, status=refusal.body["error_code"])
        await self.downloads.wait()
        data = self._files.get(request.match_info["id"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    async def _on_getMe(self, form):
        return BOT

    async def _on_getUpdates(self, form):
        offset = int(form.get("offset", 0))
        if self.confirming:
            self.unconfirmed = [update for update in self.unconfirmed if update["update_id"] >= offset]
        self._poll = poll = object()
        self._wake()
        with suppress(TimeoutError):
            async with asyncio.timeout(int(form.get("timeout", 0))):
                while True:
                    if self._down:
                        raise Refused(502, "Bad Gateway")
                    if self._poll is not poll:  # the newer poller wins
                        raise Refused(409, "Conflict: terminated by other getUpdates request")
                    if updates := [update for update in self.unconfirmed if update["update_id"] >= offset]:
                        return updates[: int(form.get("limit", 100))]
                    await self._changed.wait()
        return []

    async def _on_getFile(self, form):
        file_id = form["file_id"]
        if file_id not in self._files:
            raise Refused(400, "Bad Request: invalid file_id")
        if len(self._files[file_id] or b"") > DOWNLOAD_BYTES:
            raise Refused(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"files/{file_id}"}

    async def _on_sendMessage(self, form):
        if not form.get("text", "").strip():
            raise Refused(400, "Bad Request: message text is empty")
        return await self._record(form, _within(form["text"], TEXT_UNITS, "message"))

    async def _on_sendDocument(self, form):
        upload = form["document"]
        upload = form[upload.removeprefix("attach://")] if isinstance(upload, str) else upload
        with upload.file as file:
            if not (data := file.read()):
                raise Refused(400, "Bad Request: file must be non-empty")
        caption = _within(form.get("caption", ""), CAPTION_UNITS, "message caption")
        return await self._record(form, caption, name=upload.filename, data=data)

    async def _on_answerCallbackQuery(self, form):
        self.answers.append(_within(form.get("text", ""), ANSWER_UNITS, "message"))
        return True

    async def _record(self, form, text, **document):
        rows = json.loads(form.get("reply_markup", "{}")).get("inline_keyboard", [])
        buttons = {button["text"]: button.get("callback_data", "") for row in rows for button in row}
        if any(not 1 <= len(data.encode()) <= BUTTON_BYTES for data in buttons.values()):
            raise Refused(400, "Bad Request: BUTTON_DATA_INVALID")
        sent = Sent(next(self._ids), int(form["chat_id"]), text, buttons, **document)
        self.sent.append(sent)
        await self.receipts.wait()
        return _message(sent.id, sent.chat, BOT, text=text)
