"""xlsx workbooks. fastexcel reads the values, and the markup gives what it leaves out."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_uppercase
from xml.etree import ElementTree

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.worksheet import MERGES, NUMBERS, Sheet, format_codes, needs_restating

BLOCK_BYTES = 16 * 1024**2
TAG = r"<(?:\w+:)?"
CELL = rf"(?s){TAG}c(?:\s[^>]*)?/>|{TAG}c(?:\s[^>]*)?>.*?</(?:\w+:)?c>"
BUILT_IN_FORMATS: dict[str | None, str | None] = {"2": "0.00"}


@dataclass(frozen=True)
class Markup:
    """A sheet without its values, and the bytes of shared text that its cells stand for."""

    sheet: Sheet
    text_bytes: int
    has_errors: bool


def read_xlsx(data: bytes) -> list[Sheet]:
    import fastexcel

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()))
            scanned = _scan_sheets(archive)
            limits.check_size(sum(markup.text_bytes for markup in scanned.values()))
            if spoilt := {path for path, markup in scanned.items() if markup.has_errors}:
                data = _errors_as_text(archive, spoilt)
        book = fastexcel.read_excel(data)
        sheets = []
        for sheet in (markup.sheet for markup in scanned.values()):
            values = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="string")
            limits.check_shape(values.height, values.width)
            if values.height:
                grid = values.to_polars()
                first = values.selected_columns[0].absolute_index
                grid.columns = [str(first + at) for at in range(grid.width)]
                margin = (pl.lit(None, pl.String).alias(str(at)) for at in range(first))
                sheets.append(replace(sheet, grid=grid.select(*margin, pl.all())))
        return sheets
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        KeyError,
        RuntimeError,
        EOFError,
        pl.exceptions.PanicException,
    ) as error:
        cause = (
            f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise InputError(
            f"it is not an xlsx workbook that can be opened ({cause}). It may be cut short, or a "
            "zip archive that needs unpacking."
        ) from None


def _scan_sheets(archive: zipfile.ZipFile) -> dict[str, Markup]:
    # Programs differ in the letter case and the slashes of these names.
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    book = _parse(archive, parts["xl/workbook.xml"])
    links = {
        link.attrib["Id"]: (link.attrib["Type"].rpartition("/")[2], _path(link.attrib["Target"]))
        for link in _parse(archive, parts["xl/_rels/workbook.xml.rels"])
    }
    formats = _formats(archive, parts.get("xl/styles.xml"))
    lengths = _string_lengths(archive, parts.get("xl/sharedstrings.xml"))
    # Excel never asks for this. A program that computes no results does, and saves 0 for each.
    uncomputed = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    scanned = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        kind, path = links[next((v for k, v in sheet.items() if k.endswith("}id")), "")]
        if kind == "worksheet":
            path = parts[path.lower()]
            markup = _scan(archive, path, formats, lengths, uncomputed=uncomputed)
            name, visible = sheet.attrib["name"], sheet.get("state", "visible") == "visible"
            scanned[path] = replace(markup, sheet=replace(markup.sheet, name=name, visible=visible))
    return scanned


def _path(target: str) -> str:
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _parse(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    if archive.getinfo(path).file_size > 4 * BLOCK_BYTES:
        raise InputError(f"its part {path} is too large. Save it as CSV.")
    return ElementTree.fromstring(archive.read(path))


def _formats(archive: zipfile.ZipFile, path: str | None) -> pl.Series:
    """The number format of each cell style."""
    styles = _parse(archive, path) if path else ElementTree.Element("none")
    own = {f.get("numFmtId"): f.get("formatCode") for f in styles.iterfind("{*}numFmts/*")}
    codes = [
        (BUILT_IN_FORMATS | own).get(xf.get("numFmtId")) for xf in styles.iterfind("{*}cellXfs/*")
    ]
    return format_codes(codes)


def _string_lengths(archive: zipfile.ZipFile, path: str | None) -> pl.Series:
    lengths = [pl.Series(dtype=pl.Int64)]
    for block in _blocks(archive, path, "si") if path else ():
        items = (
            block.str.extract_all(rf"(?s){TAG}si\s*/>|{TAG}si>.*?</(?:\w+:)?si>")
            .explode()
            .drop_nulls()
        )
        lengths.append(items.str.replace_all("<[^>]*>", "").str.len_bytes().cast(pl.Int64))
    return pl.concat(lengths)


def _blocks(archive: zipfile.ZipFile, path: str, tag: str) -> Iterator[pl.Series]:
    """A part's text, in pieces that end where a `tag` element does."""
    rest = b""
    with archive.open(path) as part:
        while block := part.read(BLOCK_BYTES):
            block = rest + block
            ends = (block.rfind(f"{mark}{tag}>".encode()) for mark in "/:")
            end = max(ends) + len(tag) + 2 if len(block) >= BLOCK_BYTES else len(block)
            block, rest = block[:end], block[end:]
            if len(rest) > 4 * BLOCK_BYTES:
                raise InputError(f"its part {path} has a row or a text that is too long.")
            yield pl.Series([block.decode(errors="replace")])
    yield pl.Series([rest.decode(errors="replace")])


def _scan(
    archive: zipfile.ZipFile, path: str, formats: pl.Series, lengths: pl.Series, *, uncomputed: bool
) -> Markup:
    numbers, merges, formulas = [NUMBERS.to_frame()], [MERGES.to_frame()], []
    numeric: set[int] = set()
    rows = columns = text_bytes = 0
    has_errors = False
    kind, value = pl.col("kind"), pl.col("value")
    for block in _blocks(archive, path, "row"):
        cells = _cells(block)
        # A sheet is held as a full rectangle, so one stray far cell can ask for all the memory.
        last_row, last_column = cells.select(pl.col("row", "column").max().fill_null(0) + 1).row(0)
        rows, columns = max(rows, last_row), max(columns, last_column)
        limits.check_sheet(rows, columns)
        shared = cells.filter(kind == "s")["value"].cast(pl.UInt32, strict=False)
        text_bytes += int(lengths.gather(shared, null_on_oob=True).sum())
        has_errors |= bool((cells["kind"] == "e").any())
        cells = cells.drop_nulls("row")
        found = cells.filter(kind == "n", value.is_not_null())
        numeric |= set(found["column"].unique())
        found = found.with_columns(format=formats.gather(found["style"], null_on_oob=True))
        numbers.append(found.filter(needs_restating()).select(NUMBERS.names()))
        formulas.append(cells.filter("formula").select("column", "kind", "value"))
        merges.append(_merges(block))
    lacking = value.is_null() & (kind != "str")
    if uncomputed:
        lacking |= (value == "0").all().over("column")
    unsaved = dict(pl.concat(formulas).filter(lacking)["column"].value_counts().rows())
    sheet = Sheet(
        "", True, pl.DataFrame(), pl.concat(numbers), pl.concat(merges), frozenset(numeric), unsaved
    )
    return Markup(sheet, text_bytes, has_errors)


def _cells(block: pl.Series) -> pl.DataFrame:
    """Only cells with something in them: the others are mere formatting."""
    cell = pl.col("cell")

    def attribute(name: str) -> pl.Expr:
        # A whole match is found several times as fast as a group within it.
        return pl.col("tag").str.extract(rf"""\s{name}=["'][0-9A-Za-z]+""", 0).str.slice(4)

    return (
        pl.LazyFrame({"cell": block.str.extract_all(CELL).explode().drop_nulls()})
        .filter(~cell.str.ends_with("/>"))
        .with_columns(tag=cell.str.splitn(">", 2).struct[0])
        .select(
            place=attribute("r"),
            kind=attribute("t").fill_null("n"),
            style=attribute("s").cast(pl.UInt32, strict=False),
            value=cell.str.extract("[<:]v>[^<]+", 0).str.slice(3),
            formula=cell.str.contains("<(?:[a-z0-9]+:)?f[ />]"),
        )
        .with_columns(row=_row(pl.col("place")), column=_column(pl.col("place")))
        .collect()
    )


def _merges(block: pl.Series) -> pl.DataFrame:
    found = block.str.extract_all(rf"{TAG}mergeCell [^>]*").explode().drop_nulls()
    first, last = found.str.extract_groups(r"([A-Z]+\d+):([A-Z]+\d+)").struct.unnest()
    return pl.select(
        row=_row(pl.lit(first)), column=_column(pl.lit(first)), last=_row(pl.lit(last))
    )


def _row(place: pl.Expr) -> pl.Expr:
    return place.str.strip_chars_start(ascii_uppercase).cast(pl.Int64, strict=False) - 1


def _column(place: pl.Expr) -> pl.Expr:
    # In base 36, A to Z are 10 to 35.
    digits = place.str.strip_chars_end("0123456789").str.to_integer(base=36, strict=False)
    return pl.sum_horizontal((digits // 36**at % 36 - 9).clip(0) * 26**at for at in range(3)) - 1


def _errors_as_text(archive: zipfile.ZipFile, paths: set[str]) -> bytes:
    """fastexcel gives up on an error value that it doesn't know, such as #SPILL!."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as copy:
        for path in dict.fromkeys(archive.namelist()):
            part = archive.read(path)
            copy.writestr(path, part.replace(b' t="e"', b' t="str"') if path in paths else part)
    return out.getvalue()
