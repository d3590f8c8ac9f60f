"""The formats that can be imported."""

from .claude_code import ClaudeCode
from .codex import Codex
from .reader import Reader

READERS: tuple[type[Reader], ...] = (ClaudeCode, Codex)
