"""Code in colours. A lexer can be slow on odd text, so only the start of a block gets them, for a bounded time."""

from functools import cache
from time import thread_time

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

COLOURED_CHARACTERS = 10_000
COLOURING_SECONDS = 0.05

# One match of a pattern cannot be interrupted, so only Pygments' much-used lexers run in the daemon.
_LEXERS = """bash batch c cpp csharp css dart diff docker go graphql html ini java javascript json jsx kotlin
    lua make markdown nginx php postgresql powershell python ruby rust splus sql swift terraform toml tsx
    typescript xml yaml"""

# The first that fits is taken. The stylesheet has a colour for each.
_CLASSES = {
    "keyword": (Keyword, Operator.Word, Name.Tag, Comment.Preproc, Generic.Deleted),
    "string": (String, Generic.Inserted),
    "value": (Number, Name.Builtin, Name.Constant, Name.Attribute),
    "name": (Name.Function, Name.Class, Name.Decorator, Generic.Heading, Generic.Subheading),
    "comment": (Comment,),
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
    """Each name of those lexers, such as `py` and `sh`."""
    wanted = set(_LEXERS.split())
    return {name for _, names, _, _ in get_all_lexers(plugins=False) if wanted & set(names) for name in names} | {"yml"}


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name({"yml": "yaml"}.get(language, language))


@cache
def _class_of(kind: _TokenType) -> str | None:
    return next((name for name, kinds in _CLASSES.items() if set(kind.split()) & set(kinds)), None)
