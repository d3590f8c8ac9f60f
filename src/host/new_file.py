"""Saving what turnlog hands out, without ever replacing a file or leaving half of one."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .syncing import sync_descriptor


@contextmanager
def new_file(target: Path) -> Iterator[BinaryIO]:
    """`target` appears when the block ends well. Raises `FileExistsError` if something is there."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    draft = target.with_name(f".turnlog-{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            yield file
            file.flush()
            sync_descriptor(file.fileno())
        target.touch(exist_ok=False)  # claims the name, on file systems without hard links too
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)
