"""Code in colours. A lexer can be slow on odd text, so only the start of a block gets them, for a bounded time."""

from functools import cache
from time import thread_time

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

COLOURED_CHARACTERS = 10_000
COLOURING_SECONDS = 0.05

# The first that fits is taken. The stylesheet has a colour for each.
_CLASSES = {
    "keyword": (Keyword, Operator.Word, Name.Tag, Comment.Preproc, Generic.Deleted),
    "string": (String, Generic.Inserted),
    "value": (Number, Name.Builtin, Name.Constant, Name.Attribute),
    "name": (Name.Function, Name.Class, Name.Decorator, Generic.Heading, Generic.Subheading),
    "comment": (Comment, Generic.Prompt),
}


def highlighted(code: str, language: str) -> Markup:
    if language not in _languages():
        return escape(code)
    tokens = _lexer(language).get_tokens_unprocessed(code[:COLOURED_CHARACTERS])
    parts, done, deadline = [], 0, thread_time() + COLOURING_SECONDS
    for _, kind, text in tokens:
        if thread_time() > deadline or not code.startswith(text, done):  # some lexers drop or change text
            break
        name = _class_of(kind)
        parts.append(f'<span class="{name}">{escape(text)}</span>' if name else escape(text))
        done += len(text)
    return Markup("".join([*parts, escape(code[done:])]))


@cache
def _languages() -> set[str]:
    """For any other name, Pygments would search the installed packages each time."""
    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


@cache
def _class_of(kind: _TokenType) -> str | None:
    return next((name for name, kinds in _CLASSES.items() if set(kind.split()) & set(kinds)), None)
