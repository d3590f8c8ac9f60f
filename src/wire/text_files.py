"""The text in a file's bytes, for the tools, the pages and the commands alike."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


def decode_text(data: bytes) -> str:
    """The text of a file, or of its start. Bytes that are no character, such as half of one, become U+FFFD."""
    import chardet  # most commands decode no file, and should not wait for this import

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")
