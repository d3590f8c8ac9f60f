"""Images in tools' results. As with attachments, the model sees them in this run, and the transcript holds a path."""

import asyncio

from ...events.base import agent_actor
from ...formats.media import image_type
from ...services.runs import uploads
from ...storage.workspaces.workspace import WorkspaceError
from ...wire.limits import ATTACHMENT_BYTES, ATTACHMENT_COUNT
from .tool import ToolUse


class Images:
    def __init__(self) -> None:
        self.by_call: dict[str, list[bytes]] = {}  # of the newest calls, within the limits of a message's attachments

    def show(self, call_id: str, data: bytes) -> None:
        self.by_call.setdefault(call_id, []).append(data)
        while self._are_too_many():
            del self.by_call[next(iter(self.by_call))]

    async def attach(self, call: ToolUse, stem: str, data: bytes) -> str:
        """Save an image, show it to the model, and give the line that stands for it in the result."""
        self.show(call.id, data)
        name = f"{stem}.{(image_type(data) or '').removeprefix('image/')}"
        try:
            path = await asyncio.to_thread(call.workspace.upload, name, data)
        except WorkspaceError as error:
            return f"[Not saved: {name}. {error}]"  # the call has had its effect, so it did not fail
        receipt = uploads.receipt_for(call.run.id, path, data)
        await call.store.write(agent_actor(call.run.agent_id), uploads.record, call.run, [receipt])
        return uploads.mention(path)

    def _are_too_many(self) -> bool:
        sizes = [len(image) for images in self.by_call.values() for image in images]
        return len(sizes) > ATTACHMENT_COUNT or sum(sizes) > ATTACHMENT_BYTES
