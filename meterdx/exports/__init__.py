"""Reading exports as utilities write them. Every command reads through here."""

from meterdx.exports.conventions import Conventions
from meterdx.exports.files import find_exports
from meterdx.exports.headers import kinds_of
from meterdx.exports.labels import is_not_a_fault, is_vague, means_open, rename_types
from meterdx.exports.reading import Export, read_export
from meterdx.exports.values import fold, unify
from meterdx.exports.writing import check_table_path, write_table

__all__ = [
    "Conventions",
    "Export",
    "check_table_path",
    "find_exports",
    "fold",
    "is_not_a_fault",
    "is_vague",
    "kinds_of",
    "means_open",
    "read_export",
    "rename_types",
    "unify",
    "write_table",
]
