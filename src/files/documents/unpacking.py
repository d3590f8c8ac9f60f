from contextlib import suppress
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from ...wire.file_jobs.outcome import FileJobError
from ...wire.limits import MIB, size_text

UNPACKED_BYTES = 512 * MIB


def check_unpacked_size(file: BinaryIO, path: str) -> None:
    """Refuse at once what would only run into the caps on memory and time."""
    with suppress(BadZipFile), ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
            raise FileJobError(f"{path} unpacks to more than {size_text(UNPACKED_BYTES)}, so it is not read.")
