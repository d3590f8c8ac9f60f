"""The text in a file's bytes, for the tools, the pages and the commands alike."""

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # the last has the five bytes that Windows-1252 lacks
_EMPTY = (b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")  # which the library takes for a failure


def decode_text(data: bytes) -> str:
    """The text of a whole file: Unicode by its byte-order mark, else UTF-8, else Windows-1252.

    Cut the text, never the bytes: UTF-8 that ends in half a character is not UTF-8.
    """
    from bs4.dammit import UnicodeDammit  # most commands decode no file, and should not wait for this import

    return "" if data in _EMPTY else str(UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup)
