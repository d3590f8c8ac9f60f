"""The formats that can be imported."""

from .claude_code import ClaudeCode
from .codex import Codex
from .pi_sessions import PiReader
from .reader import Reader

READERS: tuple[type[Reader], ...] = (PiReader, ClaudeCode, Codex)
