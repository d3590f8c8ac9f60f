"""Text as search sees it: words without case, accents or punctuation, in any script."""

import re
import unicodedata
from bisect import bisect
from functools import lru_cache
from itertools import accumulate

# Marks the edges of a character of a script that has no spaces. In the index it parts words; in a query it binds them.
_EDGE = "\x1f"
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "IDEOGRAPHIC")
# Punctuation that people type or leave out. The mark comes first, which makes the scan several times quicker.
_JOINER = re.compile(
    r"['’ʼ\u2010\u2011,.-](?=\w)(?:"
    r"(?<=[\w\u0300-\u036f][^,.])"  # doesn't, e-mail
    r"|(?<=\d[,.])(?=(?:\d\d,){0,4}\d{3}(?!\d))"  # 1,000 and 1.000 and 1,00,000
    r"|(?<=\b[^\W\d]\.)(?=[^\W\d]\b))"  # U.S.A.
)
_NOT_ASCII = re.compile(r"([^\0-\x7f][^\0-\x7f]*)")
_LABEL = "§"  # folding leaves none in a text
QUOTED = r'["“„][^"“”]*["“”]'
_ASKED = re.compile(rf"{QUOTED}\*?|\S+")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})

SNIPPET_CHARACTERS = 160
# A text is scanned for a match in long stretches, and then in short ones.
_STRETCH_CHARACTERS = (8000, 160)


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


_RUNS_FOLDING = _Folding({ord("\n"): "\n"})
_ASCII_FOLDING = "".join(_plain(chr(code).lower()) for code in range(128)).encode() + bytes(range(128, 256))


def terms(text: str) -> str:
    """The index's tokenizer then only has to split at ASCII spaces and controls."""
    text = text.encode(errors="replace").translate(_ASCII_FOLDING).decode()
    if text.isascii():
        return text
    parts = _NOT_ASCII.split(text)  # all runs are folded in one call: a listing has an arrow on every line
    parts[1::2] = unicodedata.normalize("NFC", "\n".join(parts[1::2])).translate(_RUNS_FOLDING).split("\n")
    return "".join(parts)


def indexed(text: str) -> str:
    """A word with punctuation that joins its parts can also be found without. No phrase runs on into those."""
    marked, joiners = _JOINER.subn("\0", text)
    if not joiners:
        return terms(text)
    joined = " ".join([word for word in marked.split() if "\0" in word]).replace("\0", "")
    return f"{terms(text)} {_LABEL} {terms(joined)}"


@lru_cache(maxsize=256)
def labels(*names: str | None) -> str:
    """Terms for a document's role and owners, which no word of a query can match."""
    return " ".join(_LABEL + name.replace("-", "") for name in names if name)


def expression(query: str) -> str:
    """For FTS5: every word of a query, as typed or with its parts joined. Empty if it has no words."""
    required = [" OR ".join(" AND ".join(map(quoted, spelling)) for spelling in word) for word in _asked(query)]
    return " AND ".join(f"({either})" for either in required)


def phrases(query: str) -> list[str]:
    """What a query asks for, in either spelling, each once. One that ends with `*` is a prefix."""
    return list(dict.fromkeys(phrase for word in _asked(query) for spelling in word for phrase in spelling))


def quoted(phrase: str) -> str:
    return f'"{phrase}"'.replace('*"', '"*')


def countable(folded: str) -> str:
    """Each term between spaces of its own, so that a phrase written this way can be counted in a text."""
    return f" {'  '.join(folded.split())} ".removesuffix("* ")


def _asked(query: str) -> list[list[list[str]]]:
    """For each word or quotation, its spellings. Each is phrases that have no quote or operator left in them."""
    asked = []
    for word in _ASKED.findall(query):
        spellings = []
        for folded in dict.fromkeys(map(terms, (word, _JOINER.sub("", word)))):
            parts = [folded] if re.match(QUOTED, word) else folded.split(" ")
            if found := [phrase for part in parts if (phrase := " ".join(part.split()))]:
                spellings.append([*found[:-1], found[-1] + ("*" if word.endswith("*") else "")])
        if spellings:
            asked.append(spellings)
    return asked


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Each word of a text, and whether it holds something that the query asks for."""
    wanted, parts = [countable(phrase) for phrase in phrases(query)], text.split()
    found = [any(phrase in countable(indexed(word)) for phrase in wanted) for word in parts]
    spaced = [countable(terms(word)) if terms(word).strip() else "" for word in parts]
    starts, whole = list(accumulate(map(len, spaced))), "".join(spaced)
    for phrase in wanted:  # a quotation runs over several words
        for match in re.finditer(re.escape(phrase), whole):
            for n in range(bisect(starts, match.start()), bisect(starts, match.end() - 1) + 1):
                found[n] = True
    return list(zip(parts, found, strict=True))


def snippet(text: str, query: str) -> str:
    """The stretch of a text around its first match: of a whole word of the query, or else of a part of one."""
    if len(text) <= SNIPPET_CHARACTERS // 3:
        return " ".join(text.split())
    whole_words = [" ".join(spelling) for word in _asked(query) for spelling in word]
    if (match := _first(text, _needle(whole_words), _STRETCH_CHARACTERS)) is None:
        match = _first(text, _needle(phrases(query)), _STRETCH_CHARACTERS) or 0
    at = max(match - SNIPPET_CHARACTERS // 3, 0)
    end = at + SNIPPET_CHARACTERS
    return ("…" if at else "") + " ".join(text[at:end].split()) + ("…" if end < len(text) else "")


def _needle(wanted: list[str]) -> re.Pattern[str]:
    """Each alternative starts with a plain character, which lets the scan skip ahead."""
    either = []
    for phrase in wanted:
        first, rest = re.escape(phrase[0]), r"\s+".join(map(re.escape, phrase[1:].removesuffix("*").split(" ")))
        either.append(rf"{first}(?<!\S.){rest}" + ("" if phrase.endswith("*") else r"(?!\S)"))
    return re.compile("|".join(either))


def _first(text: str, needle: re.Pattern[str], sizes: tuple[int, ...]) -> int | None:
    """Only roughly, since folding changes a text's length."""
    # A stretch ends with a whole word. The start of the next is read too, so that a match across the two is seen.
    for stretch in re.finditer(rf"(?s).{{1,{sizes[0]}}}\S{{0,40}}(?=(?P<next>.{{0,160}}\S{{0,40}}))", text):
        window = stretch[0] + stretch["next"]
        if found := needle.search(terms(window)) or needle.search(terms(_JOINER.sub("", window))):
            if sizes[1:] and (closer := _first(window, needle, sizes[1:])) is not None:
                return stretch.start() + closer
            before, whole = (len(part.replace(_EDGE, "")) for part in (found.string[: found.start()], found.string))
            return stretch.start() + before * len(window) // max(whole, 1)
    return None
