"""Text is read the same in every encoding that editors and spreadsheets save."""

import pytest

from turnlog.formats.text_files import decode_text

WESTERN = ["", "a", "café", "Zoë", "€5", "£10", "it’s", "Größe;Preis\r\n1;2,50 €\r\n", "ÀÉÎÕÜ àéîõü", "Müller\n"]
OTHER = ["日本語", "Привет", "ok ✅\n", "Ã©", "<meta charset=cp1252>é"]
LIKE_BINARY = ["\x1b[31mred\x1b[0m\n", "BMW,Müller\n", "MZ,Maputo\n", "ID3 tags"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_as_it_was_saved(encoding):
    texts = [*WESTERN, *OTHER, *LIKE_BINARY]
    assert [decode_text(text.encode(encoding)) for text in texts] == texts


def test_windows_1252_is_read_also_when_its_first_accent_comes_late():
    texts = [*WESTERN, *LIKE_BINARY, "tea,12\n" * 35_000 + "café,3\n"]
    assert [decode_text(text.encode("cp1252")) for text in texts] == texts
