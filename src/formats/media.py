"""File types by extension. A table of our own, because `mimetypes` differs between machines and versions."""

from pathlib import PurePosixPath

_OFFICE = "application/vnd.openxmlformats-officedocument"
_EXTENSIONS = {
    "application/epub+zip": "epub",
    "application/gzip": "gz tgz",
    "application/json": "json",
    "application/msword": "doc",
    "application/pdf": "pdf",
    "application/rtf": "rtf",
    "application/sql": "sql",
    "application/toml": "toml",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.ms-excel": "xls",
    "application/vnd.ms-powerpoint": "ppt",
    "application/vnd.oasis.opendocument.presentation": "odp",
    "application/vnd.oasis.opendocument.spreadsheet": "ods",
    "application/vnd.oasis.opendocument.text": "odt",
    f"{_OFFICE}.presentationml.presentation": "pptx",
    f"{_OFFICE}.spreadsheetml.sheet": "xlsx",
    f"{_OFFICE}.wordprocessingml.document": "docx",
    "application/x-ndjson": "jsonl ndjson",
    "application/x-sh": "sh",
    "application/x-tar": "tar",
    "application/xml": "xml",
    "application/yaml": "yaml yml",
    "application/zip": "zip",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg oga",
    "audio/wav": "wav",
    "image/bmp": "bmp",
    "image/gif": "gif",
    "image/jpeg": "jpg jpeg",
    "image/png": "png",
    "image/svg+xml": "svg",
    "image/tiff": "tif tiff",
    "image/webp": "webp",
    "text/calendar": "ics",
    "text/css": "css",
    "text/csv": "csv",
    "text/html": "html htm",
    "text/javascript": "js mjs",
    "text/markdown": "md markdown",
    "text/plain": "txt text log",
    "text/tab-separated-values": "tsv",
    "text/x-python": "py",
    "video/mp4": "mp4",
    "video/webm": "webm",
}
_TYPES = {f".{extension}": kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_BINARY = """
7z aac arrow avi avif bmp bz2 doc docm docx duckdb epub feather flac gif gz heic ico jpeg jpg m4a mov mp3 mp4 odp
ods odt oga ogg parquet pdf png ppt pptm pptx rar sqlite sqlite3 tar tgz tif tiff wav webm webp xls xlsb xlsm xlsx
xz zip zst
"""


def is_binary(name: str) -> bool:
    """Whether a file of this name has to hold more than text."""
    return PurePosixPath(name.strip()).suffix.lower().removeprefix(".") in _BINARY.split()


def mime_type(name: str) -> str:
    return _TYPES.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")


def image_type(data: bytes) -> str | None:
    """The type that the first bytes show, among the images that models and browsers take."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return None
