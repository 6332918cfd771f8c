"""The constants that shape encoded records and views. Each encoder stores its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    # Together they stand in for the batch where the exports have none.
    family_parts: tuple[str, ...]
    # Keys with more levels than this also get the mix of their earlier faults.
    many_levels: int
    # How many records' worth of the fleet's mix a level starts from.
    prior_records: float
    # The one-hot columns of the wide view, and the records that a level needs to get one.
    wide_width: int
    min_level_records: int
    # In the codes view: the linear pieces of a number, and the bands of age that pair with keys.
    ramps: int
    age_bands: int


TODAY = Shape(
    family_parts=(
        "manufacturer",
        "equipment_type",
        "equipment_specification",
        "communication_mode",
    ),
    many_levels=50,
    prior_records=5,
    wide_width=224,
    min_level_records=5,
    ramps=8,
    age_bands=4,
)
# What encoders were made with before they stored it. Never change this.
FORMAT_1 = Shape(
    ("manufacturer", "equipment_type", "equipment_specification", "communication_mode"),
    *(50, 5, 224, 5, 8, 4),
)


@dataclass(frozen=True)
class Wording:
    """How texts are cut into terms and weighed. Stored whole with each encoder that reads text."""

    # Only so many characters of a text are read.
    characters: int = 4000
    # The lengths of a word's pieces.
    pieces: tuple[int, ...] = (3, 4, 5)
    # A ticket names its complaint first: the nth word counts (1 + n / opening_words) ** -fading.
    opening_words: float = 4
    fading: float = 0.2
    # Added to a text's strength, whose mean is 1, so that weak words alone do not count as strong.
    least_strength: float = 0.1
    # The first code point of each range of scripts without spaces, and the one after its last:
    # Thai, Lao and Tibetan, Burmese; Khmer; kana and Chinese; more Chinese, twice.
    unspaced: tuple[int, ...] = (
        *(0x0E00, 0x10A0, 0x1780, 0x1800, 0x2E80, 0xA000),
        *(0xF900, 0xFB00, 0x20000, 0x40000),
    )
