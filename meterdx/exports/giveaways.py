"""Signs that a column was filled in once the fault type was known."""

import polars as pl

# A column is suspect if alone it removes this part of the mistakes of always guessing.
GIVES_AWAY = 0.8
MIN_OPEN = 20
NUMBER_BANDS = 50
MIN_MARKED = 20


def predicts_alone(values: pl.Series, types: pl.Series) -> float | None:
    """The accuracy of one column alone, where that is suspiciously high."""
    if values.dtype.is_numeric():
        values = values.rank("min") * NUMBER_BANDS // len(values)
    pairs = pl.DataFrame({"value": values, "type": types})
    guessing = types.value_counts(sort=True, normalize=True).item(0, 1)
    # Learn each value's commonest type on every other row, and score that on the rest.
    learn, judge = pairs.gather_every(2), pairs.gather_every(2, offset=1)
    rule = learn.group_by("value", "type").len().sort("len", "type").unique("value", keep="last")
    right = judge.join(rule, ["value", "type"], "semi", nulls_equal=True).height
    alone = right / max(judge.height, 1)
    return alone if guessing < 1 and alone - guessing >= GIVES_AWAY * (1 - guessing) else None


def blank_until_confirmed(values: pl.Series, types: pl.Series) -> tuple[float, float] | None:
    """The blank shares of the open and the confirmed faults, where they are far apart."""
    still_open, confirmed = values.filter(types.is_null()), values.filter(types.is_not_null())
    if len(still_open) < MIN_OPEN or confirmed.is_empty():
        return None
    blank = still_open.null_count() / len(still_open), confirmed.null_count() / len(confirmed)
    return blank if blank[0] - blank[1] >= 0.7 else None


def details_one_type(values: pl.Series, types: pl.Series) -> bool:
    """Whether a column is filled for just one fault type, or blank for just one."""
    for marked in (values.is_not_null(), values.is_null()):
        found = types.filter(marked)
        if MIN_MARKED <= len(found) <= len(types) - MIN_MARKED:
            commonest, count = found.value_counts(sort=True).row(0)
            in_all = len(types.filter(types == commonest))
            if count >= max(0.97 * len(found), 0.5 * in_all) and in_all <= 0.9 * len(types):
                return True
    return False


def quotes_the_type(values: pl.Series, types: pl.Series) -> bool:
    text, label = pl.lit(values).str.to_lowercase(), pl.lit(types).str.to_lowercase()
    # A short code turns up in any text by chance.
    named = text.str.contains(label, literal=True) & (label.str.len_bytes() > 3)
    return bool(pl.select(named.sum()).item() > 0.8 * max(values.count(), 1))
