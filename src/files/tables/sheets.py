from typing import BinaryIO

from python_calamine import CalamineWorkbook


def sheet_names(file: BinaryIO) -> list[str]:
    """A workbook's visible sheets."""
    file.seek(0)
    return CalamineWorkbook.from_filelike(file).sheet_names
