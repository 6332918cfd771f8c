"""Reading exports as utilities write them. Every command reads through here."""

from meterdx.exports.files import find_exports
from meterdx.exports.headers import kinds_of
from meterdx.exports.reading import Export, read_export
from meterdx.exports.values import fold
from meterdx.exports.writing import check_table_path, write_table

__all__ = [
    "Export",
    "check_table_path",
    "find_exports",
    "fold",
    "kinds_of",
    "read_export",
    "write_table",
]
