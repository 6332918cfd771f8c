"""A workspace's register. All its editions add up to one table, with a row for each spell."""

import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from meterdx.errors import DamagedError, InputError
from meterdx.exports.assets import identity
from meterdx.exports.dates import latest_today
from meterdx.exports.files import refusing
from meterdx.register.editions import departed
from meterdx.register.matching import find_rows, match_faults, refuse_stranger
from meterdx.register.reading import IDENTITY, fillable, read_register
from meterdx.register.spelling import respell
from meterdx.schema import ASSET, FAULT_DATE, METERS, OPERATION_DATE, REMOVAL_DATE
from meterdx.settings import Settings
from meterdx.system.storage import read_typed, replacing, write_json
from meterdx.wording import Notice
from meterdx.workspace import Workspace

# An edition that arrives unattended and lacks more of the fleet than this was cut short.
MOST_GONE = 0.25
ROW_GROUP = 20_000


@dataclass(frozen=True)
class Edition:
    name: str
    # A digest of the file and of the settings that read it.
    source: str
    # The source that was last taken from the path in the settings.
    watched: str | None
    # Stands for all the editions so far.
    key: str
    # The newest date in the edition or among the faults: a file's own date is easily lost.
    dated: date
    in_service: int
    # Meters in service in the edition before, which this one doesn't list.
    gone: int
    # What it can fill in.
    columns: tuple[str, ...]
    notes: tuple[Notice, ...]


class StoredRegister:
    """Whoever adds an edition holds `workspace.locked()`."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.root / "register"

    @property
    def edition(self) -> Edition | None:
        """The newest edition; None if the workspace has no register."""
        path = self._folder / "edition.json"
        return read_typed(path, Edition) if path.exists() else None

    @property
    def columns(self) -> tuple[str, ...]:
        """The record columns that an export may leave to the register."""
        edition = self.edition
        return edition.columns if edition else ()

    @property
    def refusal(self) -> Notice | None:
        """Why the edition at the path in the settings was not taken."""
        path = self._folder / "refusal.json"
        return read_typed(path, Notice) if path.exists() else None

    def note_refusal(self, refusal: Notice | None) -> None:
        if refusal:
            write_json(self._folder / "refusal.json", refusal)
        else:
            (self._folder / "refusal.json").unlink(missing_ok=True)

    def meters(self) -> pl.DataFrame | None:
        """Every meter or cohort that an edition has listed, in service or not."""
        return self._select(pl.lit(True))

    def fill(self, records: pl.DataFrame) -> pl.DataFrame:
        """The same rows, with the register's values in their blank and absent columns."""
        if not self.columns:
            return records
        wanted, held = identity(records[ASSET]).drop_nulls(), pl.col(IDENTITY)
        among = held.is_between(pl.lit(wanted.min(), pl.String), pl.lit(wanted.max(), pl.String))
        meters = self._select(among & held.is_in(wanted.implode()))
        assert meters is not None
        found = meters[find_rows(records, meters)]
        started = found[OPERATION_DATE]
        found = found.with_columns(
            started.set((started > records[FAULT_DATE]).fill_null(False), None)
        )
        for name in self.columns:
            values = found[name]
            if values.dtype == pl.Categorical:
                values = respell(values, records.get_column(name, default=values)).cast(pl.String)
            if name in records:
                # The settings may have changed the column's kind since the edition was read.
                values = records[name].fill_null(values.cast(records[name].dtype, strict=False))
            records = records.with_columns(values)
        return records

    def add(self, path: Path, settings: Settings, records: pl.DataFrame, *, named: bool) -> Edition:
        """Take an edition, unless it is the one held. `records` are the history's.

        `named` says that a person chose the file, and so vouches for its being whole.
        """
        before, source = self.edition, _digest(path, settings)
        if before and source in (before.source, None if named else before.watched):
            return before
        listing = read_register(path, settings)
        meters, dated, gone = listing.meters, _newest_date(listing.meters, records), 0
        with refusing(f"the register {listing.name}"):
            if before and (held := self.meters()) is not None:
                dated = max(dated, before.dated)
                left = departed(held, meters, before.dated)
                gone = _in_service(left)
                if gone > MOST_GONE * before.in_service and not named:
                    raise InputError(
                        f"it lacks {gone:,} of the {before.in_service:,} meters in service, and "
                        "may be cut short. If they have left service, take it with "
                        "`meterdx train --register FILE`."
                    )
                left = left.with_columns(pl.col(REMOVAL_DATE).fill_null(dated))
                shared = (c for c in left if meters.schema.get(c.name) == c.dtype)
                meters = pl.concat([meters, pl.DataFrame(list(shared))], how="diagonal")
                del held
            refuse_stranger(match_faults(records, meters)[1], records, meters)
        edition = Edition(
            name=listing.name,
            source=source,
            watched=(before.watched if before else None) if named else source,
            key=hashlib.sha256(f"{before and before.key}{source}".encode()).hexdigest()[:32],
            dated=dated,
            in_service=_in_service(meters),
            gone=gone,
            columns=fillable(meters.columns) if meters[IDENTITY].count() else (),
            notes=listing.notes,
        )
        with replacing(self._table(edition)) as draft:
            # In order of identity, a look-up reads only the groups of rows that can hold it.
            meters.sort(IDENTITY, maintain_order=True).write_parquet(
                draft, row_group_size=ROW_GROUP
            )
        write_json(self._folder / "edition.json", edition)
        # The table before stays, for whoever is diagnosing with it at this moment.
        kept = {self._folder / "edition.json", *map(self._table, filter(None, (before, edition)))}
        for leftover in set(self._folder.iterdir()) - kept:
            leftover.unlink()
        return edition

    def _table(self, edition: Edition) -> Path:
        return self._folder / f"{edition.key}.parquet"

    def _select(self, rows: pl.Expr) -> pl.DataFrame | None:
        if not (edition := self.edition):
            return None
        try:
            return pl.scan_parquet(self._table(edition), glob=False).filter(rows).collect()
        except (OSError, pl.exceptions.PolarsError) as error:
            remedy = f"Restore it from a backup, or delete {self._folder} and add it again."
            cause = None if isinstance(error, FileNotFoundError) else error
            raise DamagedError(self._table(edition), cause, remedy) from None


def _digest(path: Path, settings: Settings) -> str:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    except OSError as error:
        raise InputError(f"Cannot use the register {path}: {error.strerror}.") from None
    digest.update(settings.model_dump_json(include={"columns", "reading"}).encode())
    return digest.hexdigest()[:32]


def _in_service(meters: pl.DataFrame) -> int:
    staying = (meters[REMOVAL_DATE] > latest_today()).fill_null(True)
    return int(meters[METERS].filter(staying).cast(pl.Int64).sum())


def _newest_date(meters: pl.DataFrame, records: pl.DataFrame) -> date:
    dates = (meters[OPERATION_DATE], meters[REMOVAL_DATE], records[FAULT_DATE])
    past = (each.filter(each <= latest_today()).max() for each in dates)
    return max((day for day in past if isinstance(day, date)), default=latest_today())
