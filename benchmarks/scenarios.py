"""The released champion on the faults that follow a change, on simulated fleets.

    python -m benchmarks.scenarios [SCENARIO ...] [--seeds 301 302] [--rows 4000 20000]

A champion learns from a steady history. The change then arrives in daily exports, each of which
goes through the audit, retraining and the gate. The last champion diagnoses the next 1,000 faults.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import meterdx
from benchmarks.cost import print_markdown
from meterdx.history import History
from meterdx.settings import Settings
from meterdx.simulation.simulator import Fleet, simulate
from meterdx.stages import pipeline
from meterdx.stages.open_run import open_run
from meterdx.stages.release import release
from meterdx.workspace import Workspace

LATER_ROWS, SCORED_ROWS = 3000, 1000
CLEAN = Fleet(open_share=0, dirty_share=0)
TYPE = pl.col("fault_type")


def chance(export, share, seed):
    return pl.Series(np.random.default_rng(seed).random(export.height) < share)


def relabel(export, rows, label):
    return export.with_columns(fault_type=pl.when(rows).then(label).otherwise(TYPE))


def rotated(export, seed=0):
    types = export["fault_type"].value_counts().sort("count", "fault_type")["fault_type"].to_list()
    return export.with_columns(TYPE.replace(types, np.roll(types, 1 + seed % 2).tolist()))


def new_maker(export, seed):
    """A third of the faults are of a new manufacturer's meters, half of which lose their clock."""
    theirs = chance(export, 1 / 3, seed)
    export = export.with_columns(
        pl.when(theirs).then(pl.lit("Newcomer")).otherwise(name).alias(name)
        for name in ("manufacturer", "batch")
    )
    return relabel(export, theirs & chance(export, 0.5, seed + 1), pl.lit("clock"))


def partly_wrong(export, seed):
    rng, types = np.random.default_rng(seed), export["fault_type"].unique().sort()
    own = export["fault_type"].cast(pl.Enum(types)).to_physical().to_numpy()
    others = types.gather((own + rng.integers(1, len(types), len(own))) % len(types))
    return relabel(export, chance(export, 0.3, seed + 1), others)


@dataclass(frozen=True)
class Change:
    apply: object
    # The daily exports' sizes.
    days: tuple = (200, 200)
    watched: str | None = None


CHANGES = {
    "steady": Change(lambda export, seed: export),
    "new type": Change(
        lambda e, s: relabel(e, chance(e, 0.2, s), pl.lit("new")), (500, 500), "new"
    ),
    "surge": Change(lambda e, s: relabel(e, chance(e, 0.2, s), pl.lit("clock")), watched="clock"),
    "vanishing type": Change(lambda e, s: e.filter(TYPE != "communication")),
    "new manufacturer": Change(new_maker),
    "lasting change": Change(rotated, (150,) * 5),
}
SPOILS = {
    "shuffled": lambda export, seed: export.with_columns(TYPE.shuffle(seed)),
    "rotated": rotated,
    "30% wrong": partly_wrong,
    "commonest misnamed": lambda e, s: e.with_columns(TYPE.replace("electromechanical", "rare")),
}
BAD_SIZES = (30, 200, 1000)


class Site:
    """A workspace that gets one export a day."""

    def __init__(self, root, models):
        self.workspace = Workspace.create(root)
        self.settings = Settings().changed({"training": {"models": models}})

    def copy(self):
        root = Path(tempfile.mkdtemp(dir=self.workspace.root.parent))
        shutil.copytree(self.workspace.root, root, dirs_exist_ok=True)
        return Site(root, self.settings.training.models)

    @property
    def exports(self):
        return History(self.workspace, self.settings).exports()

    def day(self, export):
        path, runner = self.workspace.root / f"{len(self.exports)}.csv", pipeline.Runner()
        export.write_csv(path)
        ingested = pipeline.take_exports(runner, self.workspace, self.settings, [path], False)
        if not self.exports[-1].set_aside:
            run = open_run(self.workspace, self.settings, ingested)
            pipeline.learn(runner, run)
            release(run)
        return self

    def score(self, later, watched=None):
        table = meterdx.load(self.workspace.root).diagnose(later, reasons=False)
        table = table.with_columns(truth=later["fault_type"])
        learned = [name[2:] for name in table.columns if name.startswith("p_")]
        table, truth = table.filter(pl.col("truth").is_in(learned)), pl.col("truth")
        own = pl.coalesce(pl.when(truth == name).then(f"p_{name}") for name in learned)
        return table.select(
            given_up=(truth == pl.col("most_probable")).mean()
            - (truth == pl.col("diagnosis")).mean(),
            coverage=pl.col("candidates").str.split(" | ").list.contains(truth).mean(),
            log_loss=-own.clip(1e-8).log().mean(),
            share=pl.col(f"p_{watched}").mean() / (truth == watched).mean() if watched else None,
        ).row(0, named=True)


def after_change(first, later, change, seed):
    site, later, start = first.copy(), change.apply(later, seed), 0
    for rows in change.days:
        site.day(later[start : start + rows])
        start += rows
    aside = sum(bool(each.set_aside) for each in site.exports)
    return site.score(later[start:].head(SCORED_ROWS), change.watched) | {"aside": aside}


def after_bad_export(first, later, spoil, rows, seed):
    """The loss is counted against the champion that never saw the export."""
    site, scored = first.copy().day(spoil(later[:rows], seed)), later[rows:].head(SCORED_ROWS)
    scores = site.score(scored)
    lost = scores["log_loss"] - first.score(scored)["log_loss"]
    return scores | {"lost": lost, "aside": int(bool(site.exports[-1].set_aside))}


def sound_exports(first, later):
    """Audits alone, of exports from 15 to 400 rows. Says how many there were, and set aside."""
    site, start, sizes = first.copy(), 0, [15, 15, 30, 30, 60, 60, 100, 200, 400] * 3
    for number, rows in enumerate(sizes):
        path = site.workspace.root / f"sound-{number}.csv"
        later[start : start + rows].write_csv(path)
        start += rows
        pipeline.take_exports(pipeline.Runner(), site.workspace, site.settings, [path], False)
        open_run(site.workspace, site.settings, pipeline.ingest(site.workspace, site.settings, []))
    return {"sound": len(sizes), "aside": sum(bool(each.set_aside) for each in site.exports)}


def measure(folder, rows, seed, wanted, models):
    export = simulate(rows + LATER_ROWS + 1000, seed, CLEAN).export
    first, later = Site(folder / "first", models).day(export[:rows]), export[rows:]
    for name, change in CHANGES.items():
        if name in wanted:
            yield name, after_change(first, later, change, seed)
    for name, spoil in SPOILS.items():
        for size in BAD_SIZES if name in wanted else ():
            yield f"{name}, {size} rows", after_bad_export(first, later, spoil, size, seed)
    if "sound exports" in wanted:
        yield "sound exports", sound_exports(first, later)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=[*CHANGES, *SPOILS, "sound exports"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302, 303])
    parser.add_argument("--rows", type=int, nargs="+", default=[4000, 20_000])
    parser.add_argument("--models", default="linear,trees,blend")
    arguments = parser.parse_args()
    results = []
    for rows in arguments.rows:
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as folder:
                for name, own in measure(
                    Path(folder), rows, seed, arguments.scenarios, arguments.models
                ):
                    results.append({"scenario": name, **own})
                    shown = {
                        key: round(value, 3) for key, value in own.items() if value is not None
                    }
                    print(rows, seed, name, shown, flush=True)
    columns = ("given_up", "coverage", "share", "lost", "aside", "sound")
    table = pl.DataFrame(
        results, schema={"scenario": pl.String} | dict.fromkeys(columns, pl.Float64)
    )
    worst = table.group_by("scenario", maintain_order=True).agg(
        pl.len().alias("cases"),
        pl.max("given_up").round(3).alias("most accuracy given up"),
        pl.min("coverage").round(3).alias("least coverage"),
        pl.format("{} to {}", pl.min("share").round(2), pl.max("share").round(2)).alias(
            "stated / true share"
        ),
        pl.max("lost").round(3).alias("most log loss lost"),
        pl.sum("aside").cast(int).alias("set aside"),
        pl.sum("sound").cast(int).alias("sound exports"),
    )
    print_markdown(
        worst.columns, [["" if cell is None else cell for cell in row] for row in worst.rows()]
    )


if __name__ == "__main__":
    main()
