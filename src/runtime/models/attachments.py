"""The images and PDFs that go to a model, within what providers take."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from io import BytesIO
from typing import Any

from PIL import Image, ImageOps
from pydantic_ai import RunContext
from pydantic_ai import messages as ai
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from ...wire.limits import MIB
from ...wire.media import image_type

# Anthropic's limits are the tightest: 5 MB an image and 32 MB a request, in base64, and 2,000 pixels for many images.
IMAGE_SIDE_PIXELS = 2000
IMAGE_BYTES = 3 * MIB
FILES_BYTES = 20 * MIB
DECODED_PIXELS = 50_000_000  # what scaling may hold in memory

PDF = "application/pdf"
TOOL_IMAGE = "An image"


def for_model(files: Iterable[tuple[str, bytes]], profile: ModelProfile) -> list[ai.UserContent]:
    """The images and PDFs among the named files. The model is told of each that it cannot be shown."""
    shown: list[ai.UserContent] = []
    room = FILES_BYTES
    for name, data in files:
        if kind := image_type(data):
            content = _scaled(data, kind) if profile.get("supports_image_input", True) else None
        elif data.startswith(b"%PDF-"):
            content = ai.BinaryContent(data, media_type=PDF, identifier=name) if _reads_pdf(profile) else None
        else:
            continue
        if content and len(content.data) <= room:
            room -= len(content.data)
            shown.append(content)
        else:
            shown.append(_not_shown(name))
    return shown


def _reads_pdf(profile: ModelProfile) -> bool:
    return bool(
        profile.get("supports_document_input", True) and profile.get("openai_chat_supports_document_input", True)
    )


def _not_shown(name: str) -> str:
    return f"[{name} could not be shown to you directly.]"


def _scaled(data: bytes, kind: str) -> ai.BinaryContent | None:
    as_given = ai.BinaryContent(data, media_type=kind) if len(data) <= IMAGE_BYTES else None
    try:
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    except Image.DecompressionBombError:
        return None
    except (OSError, ValueError):  # the provider may know the variant, or else says what is wrong with it
        return as_given
    try:
        if as_given and max(image.size) <= IMAGE_SIDE_PIXELS and not getattr(image, "is_animated", False):
            return as_given
        image.draft(None, (IMAGE_SIDE_PIXELS, IMAGE_SIDE_PIXELS))
        return _as_jpeg(image) if image.width * image.height <= DECODED_PIXELS else None
    except (OSError, ValueError, SyntaxError, EOFError):
        return None


def _as_jpeg(image: Image.Image) -> ai.BinaryContent:
    if image.mode == "I;16":  # converting would clip it to white
        image = image.point(lambda value: value / 256)
    image = ImageOps.exif_transpose(image.convert("RGBA"))
    side = IMAGE_SIDE_PIXELS
    while True:
        image.thumbnail((side, side))
        flat, saved = Image.new("RGB", image.size, "white"), BytesIO()
        flat.paste(image, mask=image)
        flat.save(saved, "JPEG", quality=85)
        if saved.tell() <= IMAGE_BYTES:
            return ai.BinaryContent(saved.getvalue(), media_type="image/jpeg")
        side = side * 3 // 4


class FileFallback(WrapperModel):
    """Only the provider knows whether it takes a PDF or a tool's image. If it refuses, the run goes on without."""

    def __init__(self, wrapped: Model) -> None:
        super().__init__(wrapped)
        self._refused = False

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ai.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        rest = (model_settings, model_request_parameters, run_context)
        without = [_without_files(message) for message in messages]
        async with AsyncExitStack() as stack:
            try:
                stream = await stack.enter_async_context(
                    self.wrapped.request_stream(without if self._refused else messages, *rest)
                )
            except ModelHTTPError as error:
                if self._refused or not _is_refusal(error) or without == messages:
                    raise
                self._refused = True
                stream = await stack.enter_async_context(self.wrapped.request_stream(without, *rest))
            yield stream


def _is_refusal(error: ModelHTTPError) -> bool:
    return error.status_code in (400, 413, 415, 422) or "not supported" in str(error.body)  # llama.cpp answers 500


def _without_files(message: ai.ModelMessage) -> ai.ModelMessage:
    if isinstance(message, ai.ModelResponse):
        return message
    return replace(message, parts=[_part_without_files(part) for part in message.parts])


def _part_without_files(part: ai.ModelRequestPart) -> ai.ModelRequestPart:
    """The user's images stay: an answer about a picture that the model never saw would mislead."""
    if isinstance(part, ai.UserPromptPart) and not isinstance(part.content, str):
        return replace(part, content=[_unless_pdf(item) for item in part.content])
    if isinstance(part, ai.ToolReturnPart) and isinstance(part.content, list):
        text = f"{part.content[0]}\n{_not_shown(TOOL_IMAGE)}"
        return ai.ToolReturnPart(part.tool_name, text, part.tool_call_id, outcome=part.outcome)
    return part


def _unless_pdf(item: ai.UserContent) -> ai.UserContent:
    return _not_shown(item.identifier) if isinstance(item, ai.BinaryContent) and item.media_type == PDF else item
