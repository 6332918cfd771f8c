"""The champion as users meet it: an export or a table in, a work list out."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from meterdx import schema
from meterdx.diagnosis.filling import filled_in
from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.queue import newest_queue
from meterdx.diagnosis.tables import as_frame
from meterdx.diagnosis.track_record import keep
from meterdx.diagnosis.waiting import Waiting
from meterdx.diagnosis.worklist import Lister
from meterdx.exports import Conventions, Export, check_table_path, find_exports, read_export
from meterdx.exports.headers import Wanted, wanted_columns
from meterdx.exports.verdicts import STATUS
from meterdx.register import StoredRegister
from meterdx.runs.releases import Releases
from meterdx.runs.run import Run, Summary
from meterdx.settings import Settings, load_settings
from meterdx.wording import Notice, notice, words
from meterdx.workspace import Workspace

FEATURES = ("categorical", "numeric", "text")


@dataclass(frozen=True)
class Listed:
    table: pl.DataFrame
    # Which rows are open faults: only their diagnoses go to the track record.
    still_open: pl.Series
    headers: dict[str, str]


class Champion:
    """Reads exports with the settings that it was trained with, unless `config` changes them."""

    def __init__(self, workspace: Path | str, config: Path | str | None = None) -> None:
        self.workspace = Workspace.open(workspace)
        run = Releases.load(self.workspace).run()
        predictor = Predictor(run)
        self.id = run.id
        self.card = predictor.card
        self.kind: str = self.card.kind
        newest, queue = newest_queue(self.workspace, run.id) or (run, None)
        self.settings = _settings(run, newest, Path(config) if config else None)
        self._lister = Lister(predictor, self.settings, queue.fault_types if queue else ())
        self.fault_types = self._lister.fault_types
        # Delays are per type, so after a change of names they wait for the next run.
        waits = queue and queue.by_waiting and queue.fault_types == self.fault_types
        self._waiting = Waiting.load(newest) if waits else None
        self._conventions = msgspec.convert(self.card.conventions, list[Conventions])
        self._register = StoredRegister(self.workspace)
        wanted = [each.name for each in self.columns()]
        self._supplied = [name for name in self._register.columns if name in wanted]
        self.required = [
            schema.FAULT_DATE,
            *(c for c in self.card.columns if c not in self._supplied),
        ]

    def diagnose(self, source: Any, *, reasons: bool | None = None) -> pl.DataFrame:
        """One row for each row of the source, in the same order.

        The source is the path of an export, a Polars, pandas or Arrow table, or a list of dicts.
        """
        return self.work_list(self.read(source), reasons=reasons).table

    def write_work_list(
        self, export: Path, output: Path, *, reasons: bool | None = None
    ) -> Summary:
        """Diagnose an export into a file, and keep its open faults for the track record."""
        check_table_path(output, inputs=find_exports([export]))
        return self.write(self.work_list(self.read(export), reasons=reasons), output)

    def write(self, listed: Listed, output: Path) -> Summary:
        table, notices = listed.table, self.notices()
        self._lister.write(table, output, listed.headers)
        try:
            keep(self.workspace, self.id, table.filter(listed.still_open))
        except OSError as error:
            notices.append(notice("list-not-kept", cause=str(error)))
        stock, no_fault = self._lister.expected(table)
        return {
            "champion": self.id,
            "rows": table.height,
            "output": str(output),
            "expected_faults": stock,
            "expected_no_fault": no_fault,
            "notes": [words(each, self.settings.language) for each in notices],
        }

    def notices(self) -> list[Notice]:
        """What holds for every list of this champion."""
        doubts = {
            "list-no-signal": not self.card.beats_baseline,
            "list-simulated": self.card.simulated,
        }
        return [notice(code) for code, holds in doubts.items() if holds]

    def columns(self) -> list[Wanted]:
        """The columns that shape its work lists. Those in `required` must be there."""
        shown = (schema.ASSET, schema.TICKET, schema.FAULT_DATE, *self.card.columns)
        wanted = wanted_columns(self.settings.columns)
        return [each for each in wanted if each.name in shown or each.kind == "kept"]

    def read(self, source: Any) -> list[Export]:
        parts: list[Any]
        if isinstance(source, str | os.PathLike):
            parts = find_exports([Path(source)])
        elif isinstance(source, list | tuple) and not source:
            parts = [as_frame({each.header or each.name: [] for each in self.columns()})]
        else:
            parts = [as_frame(source)]
        return [self._read_one(each) for each in parts]

    def _read_one(self, source: Path | pl.DataFrame) -> Export:
        read = partial(
            read_export,
            source,
            self.settings,
            diagnosing=True,
            required=self.card.columns,
            remembered=self._conventions,
        )
        export = read(supplied=self._supplied)
        if not self._supplied:
            return export
        if schema.ASSET not in export.headers:
            return read()  # the register cannot help, so this names any column that is lacking
        return filled_in(export, self._register, self._supplied, self.card.columns)

    def work_list(self, exports: list[Export], *, reasons: bool | None = None) -> Listed:
        waiting = self._waiting
        tables = [
            self._lister.work_list(
                each.rows,
                each.written,
                each.headers,
                waited=(waiting.delays, waiting.days(each.rows)) if waiting else None,
                reasons=reasons is not False,
            )
            for each in exports
        ]
        return Listed(
            pl.concat(tables, how="diagonal"),
            pl.concat(each.rows[STATUS] == "open" for each in exports),
            {name: header for each in exports for name, header in each.headers.items()},
        )


def _settings(champion: Run, newest: Run, config: Path | None) -> Settings:
    """The champion's own features, with the wording of the newest run's work list."""
    trained = champion.settings
    wording = {
        name: getattr(newest.settings, name) for name in ("language", "actions", "fault_types")
    }
    columns = trained.columns.model_copy(update={"keep": newest.settings.columns.keep})
    # Without features for now: today's settings may list one of them under another kind.
    bare = columns.model_copy(update=dict.fromkeys(FEATURES, ()))
    settings = load_settings(config, trained.model_copy(update=wording | {"columns": bare}))
    features = trained.columns.model_dump(include={*FEATURES})
    used = [name for names in features.values() for name in names or ()]
    kept = [name for name in settings.columns.keep if name not in used]
    return settings.changed({"columns": features | {"keep": kept}})
