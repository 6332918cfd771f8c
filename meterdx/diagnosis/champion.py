"""The champion as users meet it: an export in, a work list out."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.track_record import keep
from meterdx.diagnosis.worklist import expected_counts, work_list
from meterdx.exports import check_table_path, find_exports, kinds_of, read_export, write_table
from meterdx.runs.releases import Releases
from meterdx.runs.run import Summary
from meterdx.settings import load_settings
from meterdx.workspace import Workspace


class Champion:
    """Reads exports with the settings that it was trained with, unless `config` changes them."""

    def __init__(self, workspace: Path | str, config: Path | str | None = None) -> None:
        self.workspace = Workspace.open(workspace)
        run = Releases.load(self.workspace).run()
        self._predictor = Predictor(run)
        self.id = run.id
        self.kind: str = self._predictor.card.kind
        self.fault_types = self._predictor.fault_types
        self.card = self._predictor.card
        features = run.settings.columns.model_dump(include={"categorical", "numeric"})
        settings = load_settings(Path(config) if config else None, defaults=run.settings)
        self._settings = settings.changed({"columns": features})

    def diagnose(
        self, source: pl.DataFrame | Path | str, *, reasons: bool | None = None
    ) -> pl.DataFrame:
        """One row for each row of a frame or an export, in the same order.

        Reasons take about 30 times as long as the rest. By default, only tables of up to 50,000
        rows get them.
        """
        return pl.concat((table for _, table in self._tables(source, reasons)), how="diagonal")

    def write_work_list(
        self, export: Path, output: Path, *, reasons: bool | None = None
    ) -> Summary:
        """Diagnose an export into a file, and keep its open faults for the track record."""
        check_table_path(output, inputs=find_exports([export]))
        parts = list(self._tables(export, reasons))
        table = pl.concat((table for _, table in parts), how="diagonal")
        write_table(table, output)
        notes = []
        try:
            keep(self.workspace, self.id, table.filter(pl.concat(each for each, _ in parts)))
        except OSError as error:
            notes.append(f"The diagnoses were not kept for the track record: {error}")
        if reasons is None and table["reasons"].has_nulls():
            notes.append("Reasons are left out of so long a list, unless you give --reasons.")
        if not self.card.beats_baseline:
            notes.append("This champion did no better than the fault types' shares alone.")
        if self.card.simulated:
            notes.append("This champion learned from simulated data.")
        return {
            "champion": self.id,
            "rows": table.height,
            "output": str(output),
            "expected_faults": expected_counts(table),
            "notes": notes,
        }

    def _tables(
        self, source: pl.DataFrame | Path | str, reasons: bool | None
    ) -> Iterator[tuple[pl.Series, pl.DataFrame]]:
        """Per file: which rows are open faults, and its work list."""
        sources = [source] if isinstance(source, pl.DataFrame) else find_exports([Path(source)])
        for each in sources:
            export = read_export(each, self._settings, diagnosing=True, required=self.card.columns)
            table = work_list(
                self._predictor,
                export.rows,
                kinds=kinds_of(export.rows.columns, self._settings.columns),
                written=export.written,
                headers=export.headers,
                actions=self._settings.actions,
                reasons=reasons,
            )
            yield export.rows["_status"] == "open", table
