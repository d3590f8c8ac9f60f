"""The one way to get written bytes onto the disk."""

import errno
import fcntl
import os

# A network share or a foreign file system has no such request. Any other error means that the bytes may be lost.
_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def sync_descriptor(descriptor: int) -> None:
    """On macOS `fsync` leaves the bytes in the drive's cache, and only `F_FULLFSYNC` empties that."""
    if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)
