"""The largest export that is read. Past these, a file is refused before it can exhaust memory."""

from meterdx.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 10_000_000
MAX_COLUMNS = 500
MAX_CELLS = 200_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_CELL_LENGTH = 32_767
MAX_FAULT_TYPES = 1_000
MAX_LINE_BYTES = 1024**2
HEADER_ROWS = 100


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it holds more than {MAX_BYTES / 1024**3:g} GB. Split it into several files."
        )


def check_lines(text: bytes) -> None:
    """Looks at one stretch in each `MAX_LINE_BYTES`, so a line twice as long never passes."""
    for start in range(0, len(text) - MAX_LINE_BYTES, MAX_LINE_BYTES):
        if text.find(b"\n", start, start + MAX_LINE_BYTES) < 0:
            raise InputError(f"it has a line of more than {MAX_LINE_BYTES:,} bytes.")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS} columns. Export fewer.")
    if rows > MAX_ROWS:
        raise InputError(f"it has more than {MAX_ROWS:,} rows. Split it into several files.")
    check_cells(rows * columns)


def check_sheet(rows: int, columns: int) -> None:
    check_shape(0, columns)
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(f"a sheet spans more than {MAX_SHEET_CELLS:,} cells. Save it as CSV.")


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells. Split it into several files.")
