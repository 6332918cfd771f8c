"""Bytes of any usual encoding as UTF-8."""

import math

from meterdx.errors import InputError

NARROW = ["utf_8", "gb18030", "cp1252"]
WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
SAMPLE_BYTES = 1024**2


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in. Text that is UTF-8 already is not copied."""
    from charset_normalizer import from_bytes

    if encoding is None:
        sample = _sample(data)
        # Codes and symbols look like noise to the library, which is right only about binary data.
        encodings, noise = (NARROW + WIDE, 0.2) if b"\0" in sample else (NARROW, math.inf)
        matches = from_bytes(
            sample, cp_isolation=encodings, threshold=noise, preemptive_behaviour=False
        )
        # Other encodings are almost never valid UTF-8 by chance.
        match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
        if match is None:
            raise InputError(
                "it is binary data, or text in none of UTF-8, UTF-16, GB18030 and Windows-1252. "
                "If it is text, name its encoding in reading.encoding."
            )
        encoding = match.encoding
    try:
        utf8 = data if encoding == "utf_8" else data.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(
            f"it is not {encoding} throughout ({error}). See reading.encoding."
        ) from None
    return utf8.removeprefix("\ufeff".encode()), encoding


def _sample(data: bytes) -> bytes:
    """Whole lines that show the encoding, since weighing all of a large file takes seconds."""
    if b"\0" in data[:SAMPLE_BYTES]:
        return data
    start, block = 0, b""
    while start < len(data) and block.isascii():
        end = data.find(b"\n", start + SAMPLE_BYTES) + 1 or len(data)
        start, block = end, data[start:end]
    return block
