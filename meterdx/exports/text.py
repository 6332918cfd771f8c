"""Bytes of any usual encoding as UTF-8."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from meterdx.errors import InputError

ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp949 cp1252 cp1250"
SAMPLE_BYTES = 64 * 1024
# In Chinese encodings, the later bytes of a character can look like digits and marks.
BETWEEN_WORDS = rb"[,;\x01-\x1f]|(?<![\x80-\xff])[\d|^~/:.-]+"
# chardet's confidence. Exports are not prose, so even its right guesses are mostly under 0.2.
DOUBTED, SHOWN, CERTAIN = 0.005, 0.04, 0.8
# A database that cuts text to length spoils a character here and there. A wrong encoding, most.
CUT_SHARE = 0.1


@dataclass(frozen=True)
class Text:
    utf8: bytes
    # The encoding, if the bytes themselves showed it.
    shown: str | None
    notes: tuple[str, ...]


def as_utf8(data: bytes, setting: str | None, recall: Callable[[], str | None]) -> Text:
    """`recall` gives the encoding of earlier exports of this form."""
    if not (sample := _sample(data)):
        return Text(data, None, ())
    import chardet

    guess = chardet.detect(sample, include_encodings=ENCODINGS.split(), no_match_encoding=None)
    confidence = guess["confidence"] if guess["encoding"] else 0
    known = setting or recall()
    # A word or two of Chinese can be valid UTF-8 by chance.
    outranks = confidence >= CERTAIN and len(sample) > 8 if setting else confidence >= SHOWN
    chosen = known if known and not outranks else guess["encoding"]
    if chosen is None or (not known and confidence < DOUBTED):
        raise InputError(
            "it is binary data, or text whose encoding is in doubt. If it is text, name its "
            'encoding in reading.encoding, such as "gb18030", "cp1252" or "utf-8".'
        )
    encoding = codecs.lookup(chosen).name
    shown = encoding if outranks else None
    if encoding.startswith("utf-8") and _is_utf8(data):
        return Text(data.removeprefix(codecs.BOM_UTF8), shown, ())
    vouched = known is not None and codecs.lookup(known).name == encoding
    text, notes = _decode(data, encoding, may_be_cut=vouched)
    return Text(text.removeprefix("\ufeff").encode(), shown, notes)


def _is_utf8(data: bytes) -> bool:
    """Polars checks five times as fast as Python decodes, and makes no copy."""
    try:
        pl.scan_lines(data).select(pl.col("line").str.len_bytes().max()).collect()
    except pl.exceptions.ComputeError:
        return False
    return True


def _decode(data: bytes, encoding: str, *, may_be_cut: bool) -> tuple[str, tuple[str, ...]]:
    note = f"The text was read as {encoding}."
    try:
        return data.decode(encoding), (note,)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "ignore").count("\n") + 1
    text = data.decode(encoding, "replace")
    cut, foreign = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if not may_be_cut or cut > CUT_SHARE * foreign:
        raise InputError(
            f"line {line} is not {encoding}. Name the right encoding in reading.encoding; if it "
            "is this one, a few cut characters are then let through."
        )
    return text, (note, f"Cut characters are read as '\ufffd': {cut:,}, the first on line {line}.")


def _sample(data: bytes) -> bytes:
    """The first cells that are not ASCII. Numbers and dates would drown them."""
    if b"\0" in data[:SAMPLE_BYTES] or data.startswith(codecs.BOM_UTF8):
        return data[:SAMPLE_BYTES]
    for start in range(0, len(data), SAMPLE_BYTES):
        if not data[start : start + SAMPLE_BYTES].isascii():
            # Between two blocks a character may be cut, but not at the start of the first such.
            block = data[start : start + 2 * SAMPLE_BYTES]
            cells = re.split(BETWEEN_WORDS, block)
            whole = cells[:-1] if len(block) == 2 * SAMPLE_BYTES and len(cells) > 1 else cells
            return b" ".join(cell for cell in dict.fromkeys(whole) if not cell.isascii()) + b"\n"
    return b""
