"""Text as search sees it: words without case, accents or punctuation, in any script."""

import re
import unicodedata

# Marks the edges of a character of a script that has no spaces. In the index it parts words; in a query it binds them.
_EDGE = "\x1f"
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "IDEOGRAPHIC")
_JOINER = "['’ʼ-]"
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})

SNIPPET_CHARACTERS = 160


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        # A Hangul syllable would fall into its letters, and a sign such as ™ would join the word before it.
        if not "가" <= character <= "힣" and unicodedata.category(character) != "So":
            character = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        self[code] = "".join(map(_plain, character))
        return self[code]


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character in "\u200b\u02bc":  # a space and an apostrophe in all but their category
        return " "
    if category in ("Mn", "Me", "Cf"):
        return ""
    if category == "So" or (category[0] in "LMN" and unicodedata.name(character, "").startswith(_UNSPACED)):
        return f" {character} " if category == "So" else f"{_EDGE}{character}{_EDGE}"
    return character.translate(_STROKED) if category[0] in "LMN" else " "


_FOLDING = _Folding()


def terms(text: str) -> str:
    """The index's tokenizer then only has to split at ASCII spaces and controls."""
    return unicodedata.normalize("NFC", text).translate(_FOLDING)


def indexed(text: str) -> str:
    """A word with an apostrophe or a hyphen in it can also be found without."""
    joined = [re.sub(_JOINER, "", word) for word in text.split() if re.search(rf"\w{_JOINER}\w", word)]
    return terms(" ".join([text, *joined]))


def phrases(query: str) -> list[str]:
    """What a text must all hold to match. They have no quote or operator left in them."""
    return [phrase for word in terms(query).split(" ") if (phrase := " ".join(word.split()))]


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Each word of a text, and whether it holds something that the query asks for."""
    wanted = phrases(query)
    spaced = [(word, f" {' '.join(indexed(word).split())} ") for word in text.split()]
    return [(word, any(f" {phrase} " in folded for phrase in wanted)) for word, folded in spaced]


def snippet(text: str, wanted: list[str]) -> str:
    """The stretch of a text around its first match."""
    at, needles = 0, [phrase.replace(" ", "") for phrase in wanted]
    for start in range(0, len(text), SNIPPET_CHARACTERS):
        window = text[start : start + 2 * SNIPPET_CHARACTERS]
        folded = terms(window).replace(_EDGE, "")
        if places := [folded.index(needle) for needle in needles if needle in folded]:
            at = max(start + min(places) * len(window) // len(folded) - SNIPPET_CHARACTERS // 3, 0)
            break
    end = at + SNIPPET_CHARACTERS
    return ("…" if at else "") + " ".join(text[at:end].split()) + ("…" if end < len(text) else "")
