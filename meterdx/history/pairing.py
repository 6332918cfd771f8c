"""Which of an export's rows speaks of which record already held."""

import polars as pl

from meterdx.history.dumps import FEWEST, Overlap, lookalikes, pair_restated
from meterdx.history.matching import KEY, NEW, OLD, OPEN, SOUND, UNSOUND, Keys, Matching
from meterdx.history.merged import TICKET_KEY
from meterdx.history.tickets import pair_by_ticket
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE

# A spreadsheet's 8.1E+15 still shows the size of the number that it damaged.
SIZE = pl.col(ASSET).str.replace(",", ".").cast(pl.Float64, strict=False).round_sig_figs(2)


def pair(
    held: pl.DataFrame, rows: pl.DataFrame, attributes: list[str], texts: list[str]
) -> tuple[pl.DataFrame, int]:
    """Positions `_old` and `_new`, closest likeness first, and the number of `lookalikes`.

    `attributes` and `texts` are the features that both sides have.
    """
    by_ticket = pair_by_ticket(held, rows, attributes)
    new = rows.with_row_index(NEW).filter(~pl.col(NEW).is_in(by_ticket[NEW].implode()))
    old = held.with_row_index(OLD).filter(
        pl.col(FAULT_DATE).is_in(new[FAULT_DATE].unique().implode())
        & ~pl.col(OLD).is_in(by_ticket[OLD].implode())
    )
    if old.is_empty():
        return by_ticket.sort(NEW), 0
    new = new.filter(pl.col(FAULT_DATE).is_in(old[FAULT_DATE].unique().implode()))
    matching, features = Matching.of(old, new), [*attributes, *texts]
    _pair_by_asset(matching, features)
    overlap = Overlap(held[FAULT_DATE], rows[FAULT_DATE])
    pair_restated(matching, held, rows, features, overlap, by_ticket.height)

    pairs = matching.pairs
    rivals = (held[TICKET_KEY][pairs[OLD]] != rows[TICKET_KEY][pairs[NEW]]).fill_null(False)
    # Two tickets are two faults, unless a dump has given most of its faults new numbers.
    most = rivals.sum() >= max(FEWEST, (pairs.height + by_ticket.height) / 2)
    if not (most and overlap.is_repeated_by(pairs.height + by_ticket.height)):
        pairs = pairs.filter(~rivals)
    return pl.concat([by_ticket, pairs]).sort(NEW), lookalikes(matching, overlap)


def _pair_by_asset(matching: Matching, features: list[str]) -> None:
    alike, damaged = [*features, FAULT_TYPE], UNSOUND & (SIZE > 0)
    steps: list[tuple[Keys, pl.Expr, pl.Expr]] = [
        ([KEY, *alike], SOUND, SOUND),
        ([ASSET, *alike], UNSOUND, UNSOUND),
        ([KEY, *features], SOUND, SOUND),
        ([KEY, FAULT_TYPE], SOUND, SOUND),
        ([KEY], SOUND, SOUND),
        ([SIZE, *alike], SIZE > 0, damaged),
        ([SIZE, *alike], damaged, SIZE > 0),
        # Without an identity, only agreement in all else confirms an open fault.
        ([ASSET, *features], UNSOUND & OPEN, UNSOUND),
        ([SIZE, *features], (SIZE > 0) & OPEN, damaged),
        ([SIZE, *features], damaged & OPEN, SIZE > 0),
    ]
    for keys, old_side, new_side in steps:
        matching.match_timed([FAULT_DATE, *keys], old_side, new_side)
