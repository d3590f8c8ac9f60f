"""The images and PDFs that go to a model, within what providers take."""

from collections.abc import Iterable
from io import BytesIO

from PIL import Image, ImageOps
from pydantic_ai import messages as ai
from pydantic_ai.profiles import ModelProfile

from ....formats.media import image_type
from ....wire.limits import MIB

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
            shown.append(not_shown(name))
    return shown


def _reads_pdf(profile: ModelProfile) -> bool:
    return bool(
        profile.get("supports_document_input", True) and profile.get("openai_chat_supports_document_input", True)
    )


def not_shown(name: str) -> str:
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
