"""Text as search sees it: words without case, accents or punctuation, in any script."""

import re
import unicodedata

# Marks the edges of a character of a script that has no spaces. In the index it parts words; in a query it binds them.
_EDGE = "\x1f"
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "IDEOGRAPHIC")
# Punctuation that people type or leave out.
_JOINER = re.compile(
    r"(?<=[\w\u0300-\u036f])['’ʼ\u2010\u2011-](?=\w)"  # doesn't, e-mail
    r"|(?<=\d)[,.](?=(?:\d\d,){0,4}\d{3}(?!\d))"  # 1,000 and 1.000 and 1,00,000
    r"|(?<=\b[^\W\d])\.(?=[^\W\d]\b)"  # U.S.A.
)
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})

SNIPPET_CHARACTERS = 160
# A stretch of text that ends with a whole word, and the next one, so that a match across the two is seen.
_STRETCH = re.compile(r".{1,160}\S{0,40}(?=(?P<next>.{0,160}\S{0,40}))", re.DOTALL)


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
    """A word with punctuation that joins its parts can also be found without."""
    return terms(" ".join([text, *(_JOINER.sub("", word) for word in text.split() if _JOINER.search(word))]))


def expression(query: str) -> str:
    """For FTS5: every word of a query, as typed or with its parts joined. Empty if it has no words."""
    required = []
    for word in query.split():
        spellings = dict.fromkeys((word, _JOINER.sub("", word)))
        if either := [" AND ".join(f'"{one}"' for one in parts) for parts in map(_phrases, spellings) if parts]:
            required.append(f"({' OR '.join(either)})")
    return " AND ".join(required)


def phrases(query: str) -> list[str]:
    """What a query asks for, in either spelling, each once."""
    return list(dict.fromkeys(_phrases(_both_spellings(query))))


def countable(found: list[str]) -> str:
    """Each term between spaces of its own, so that a phrase written this way can be counted in a text."""
    return f" {'  '.join(found)} "


def _both_spellings(query: str) -> str:
    return f"{query} {_JOINER.sub('', query)}"


def _phrases(query: str) -> list[str]:
    """They have no quote or operator left in them."""
    return [phrase for word in terms(query).split(" ") if (phrase := " ".join(word.split()))]


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Each word of a text, and whether it holds something that the query asks for."""
    wanted = phrases(query)
    spaced = [(word, f" {' '.join(indexed(word).split())} ") for word in text.split()]
    return [(word, any(f" {phrase} " in folded for phrase in wanted)) for word, folded in spaced]


def snippet(text: str, query: str) -> str:
    """The stretch of a text around its first match: of a whole word of the query, or else of a part of one."""
    if (match := _first(text, [terms(word) for word in _both_spellings(query).split()])) is None:
        match = _first(text, _phrases(query)) or 0
    at = max(match - SNIPPET_CHARACTERS // 3, 0)
    end = at + SNIPPET_CHARACTERS
    return ("…" if at else "") + " ".join(text[at:end].split()) + ("…" if end < len(text) else "")


def _first(text: str, wanted: list[str]) -> int | None:
    """Only roughly, since folding changes a text's length."""
    either = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in wanted if phrase.strip())
    needle = re.compile(rf"(?<!\S)(?:{either})(?!\S)")
    for stretch in _STRETCH.finditer(text):
        window = stretch[0] + stretch["next"]
        if found := needle.search(terms(window)) or needle.search(terms(_JOINER.sub("", window))):
            before, whole = (len(part.replace(_EDGE, "")) for part in (found.string[: found.start()], found.string))
            return stretch.start() + before * len(window) // max(whole, 1)
    return None
