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
        if marked.sum() >= MIN_MARKED and (~marked).sum() >= MIN_MARKED:
            its = types == types.filter(marked).mode().sort()[0]
            both = (its & marked).sum()
            if (
                both >= 0.97 * marked.sum()
                and both >= 0.5 * its.sum()
                and (~its).sum() >= 0.1 * len(its)
            ):
                return True
    return False


def quotes_the_type(values: pl.Series, types: pl.Series) -> bool:
    named = values.str.to_lowercase().str.contains(types.str.to_lowercase(), literal=True)
    # A short code turns up in any text by chance.
    return (named & (types.str.len_bytes() > 3)).sum() > 0.8 * max(values.count(), 1)
