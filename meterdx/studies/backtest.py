"""What daily retraining would have said, period by period.

The records are replayed into a workspace of the backtest's own, through the pipeline that real runs
use. A period's champion knows only the faults before it, and of those only the confirmed types.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.errors import InputError, MeterdxError
from meterdx.exports import fold, kinds_of
from meterdx.history import History
from meterdx.models import registry
from meterdx.register import StoredRegister
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import Screened
from meterdx.scoring.probability import of_types
from meterdx.settings import Columns, Reading, Settings
from meterdx.stages import pipeline
from meterdx.stages.finish import finish
from meterdx.stages.open_run import describe, open_run
from meterdx.stages.release import release
from meterdx.system.storage import replacing
from meterdx.workspace import Workspace

STEPS = 12
# Without a date, the replay starts where this share of the confirmed faults is still to come.
REPLAYED_SHARE = 0.2
# The papers' networks are on the daily leaderboard, but take most of its time and seldom win.
MODELS = "linear,trees,blend"
KNOWN_FROM = "_known_from"


@dataclass(frozen=True)
class Period:
    number: int
    first: date
    # The day after its last.
    end: date


@dataclass(frozen=True)
class Backtest:
    folder: Path
    settings: Settings
    periods: list[Period]
    simulated: bool

    @property
    def records(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / "records.parquet", glob=False)

    def said(self, period: Period) -> Path:
        """One row for each of the period's confirmed faults. Written last, it marks a step done."""
        return self.folder / "periods" / f"{period.number}.parquet"


def plan(
    workspace: Workspace,
    exports: Sequence[Path],
    settings: Settings,
    start: date | None,
    steps: int,
    models: str | None,
) -> Backtest:
    """The same records, settings and periods give the same folder, so a backtest resumes."""
    records = _records(workspace, exports, settings)
    periods = _periods(records.drop_nulls(schema.FAULT_TYPE)[schema.FAULT_DATE], start, steps)
    card = None if exports else Releases.load(workspace).card()
    if models is None:
        quick = ",".join([MODELS, *(card.models if card else [])])
        models = quick if settings.training.models == "daily" else settings.training.models
    settings = _for_replay(settings, records, models)
    manifest = describe(records, settings, registry.select(models))
    key = json.dumps([manifest.key, manifest.models, [str(each.first) for each in periods]])
    name = f"backtest-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
    backtest = Backtest(
        workspace.root / "studies" / name, settings, periods, workspace.is_demo and not exports
    )
    with replacing(backtest.folder / "records.parquet") as draft:
        _as_replayed(records).write_parquet(draft)
    return backtest


def replay(backtest: Backtest, period: Period, runner: pipeline.Runner) -> None:
    """Retrain on what was known when the period began, and diagnose its faults."""
    if backtest.said(period).exists():
        return
    records, settings = backtest.records, backtest.settings
    workspace = Workspace.create(backtest.folder / "workspace")
    before = backtest.periods[period.number - 2].first if period.number > 1 else date.min
    export = workspace.root / f"until-{period.first - timedelta(days=1)}.parquet"
    if not export.exists():
        with replacing(export) as draft:
            _news(records, before, period.first).write_parquet(draft)
    news = [export] if pl.scan_parquet(export, glob=False).head(1).collect().height else []
    try:
        ingested = pipeline.take_exports(runner, workspace, settings, news, False)
        run = open_run(workspace, settings, ingested)
        if not run.complete:
            pipeline.learn(runner, run)
            release(run)
            finish(run, keep_runs=1)
    except MeterdxError as error:
        raise MeterdxError(
            f"Retraining for {period.first} failed. A later --from gives it more records. {error}"
        ) from None

    fault = pl.col(schema.FAULT_DATE)
    faults = records.filter(fault >= period.first, fault < period.end).drop_nulls(schema.FAULT_TYPE)
    aside = sum(bool(each.set_aside) for each in History(workspace, settings).exports())
    said = _diagnose(Releases.load(workspace), faults).with_columns(
        period=period.number, promoted=run.get(Decision).promoted, set_aside=aside
    )
    with replacing(backtest.said(period)) as draft:
        said.write_parquet(draft)
    if period == backtest.periods[-1]:
        shutil.rmtree(workspace.root)


def _records(workspace: Workspace, exports: Sequence[Path], settings: Settings) -> pl.DataFrame:
    register = StoredRegister(workspace)
    if exports:
        with tempfile.TemporaryDirectory() as folder:
            history = History(Workspace.create(folder), settings)
            history.add(exports, supplied=register.columns)
            return register.fill(history.records())
    with workspace.locked():
        history = History(workspace, settings)
        if not history.exports():
            raise InputError(f"The history of {workspace.root} is empty. Name exports to replay.")
        return register.fill(history.records())


def _periods(dates: pl.Series, start: date | None, steps: int) -> list[Period]:
    """Periods with about as many faults each. A day is never divided."""
    dates = dates.sort()
    if dates.is_empty():
        raise InputError("No record has a confirmed fault type, so there is nothing to replay.")
    start = start or dates[int(len(dates) * (1 - REPLAYED_SHARE))]
    later = dates.filter(dates >= start)
    if len(later) in (0, len(dates)):
        raise InputError(
            f"A backtest needs confirmed faults both before {start} and from then on. These run "
            f"from {dates[0]} to {dates[-1]}."
        )
    firsts = {later[len(later) * step // steps] for step in range(steps)} - {later[0]}
    edges = sorted({start, *firsts, later[-1] + timedelta(days=1)})
    return [Period(number, *edge) for number, edge in enumerate(pairwise(edges), start=1)]


def _for_replay(settings: Settings, records: pl.DataFrame, models: str) -> Settings:
    """The records are already read, so the replay's exports have the records' own names."""
    kinds = kinds_of(records.columns, settings.columns)
    columns = Columns(categorical=kinds.categorical, numeric=kinds.numeric, text=kinds.text)
    read = settings.model_copy(update={"columns": columns, "reading": Reading()})
    return read.changed({"training": {"models": models}})


def _as_replayed(records: pl.DataFrame) -> pl.DataFrame:
    """With a number for each fault, by which its confirmation finds it in a later export."""
    dates = [name for name in (schema.CONFIRMED_DATE, schema.FAULT_DATE) if name in records]
    return records.drop(pl.selectors.starts_with("_")).with_columns(
        pl.format("T{}", pl.int_range(pl.len())).alias(schema.TICKET),
        pl.max_horizontal(dates).alias(KNOWN_FROM),
    )


def _news(records: pl.DataFrame, since: date, until: date) -> pl.DataFrame:
    """The faults that happened, and those that were confirmed, from one date to before another."""
    happened, confirmed = (
        pl.col(name).is_between(since, until, closed="left")
        for name in (schema.FAULT_DATE, KNOWN_FROM)
    )
    verdict = pl.selectors.by_name(schema.FAULT_TYPE, schema.CONFIRMED_DATE, require_all=False)
    news = records.filter(happened | confirmed).with_columns(pl.when(confirmed).then(verdict))
    return news.drop(KNOWN_FROM)


def _diagnose(releases: Releases, faults: pl.DataFrame) -> pl.DataFrame:
    """The champion's verdicts, and the baseline's, which knows the types' shares so far."""
    predictor, screened = Predictor(releases.run()), releases.run().get(Screened)
    names, truth = pl.Series(predictor.fault_types), faults[schema.FAULT_TYPE]
    numbers = dict(zip(fold(names), range(len(names)), strict=True))
    types = fold(truth).replace_strict(numbers, default=-1, return_dtype=pl.Int64).to_numpy()
    known = types >= 0
    probabilities = predictor.probabilities(faults)
    shares = np.array(list(screened.fault_types.values())) / sum(screened.fault_types.values())
    return pl.DataFrame(
        {
            "truth": names.gather(np.maximum(types, 0)).zip_with(pl.Series(known), truth),
            "diagnosis": names.gather(predictor.rule.diagnose(probabilities)),
            "most_probable": names.gather(probabilities.argmax(axis=1)),
            "covered": known & of_types(predictor.rule.candidates(probabilities), types),
            "probability": np.where(known, of_types(probabilities, types), np.nan),
            "baseline_probability": np.where(known, shares[types], np.nan),
        },
        nan_to_null=True,
    ).with_columns(baseline=pl.lit(names[int(shares.argmax())]), kind=pl.lit(predictor.card.kind))
