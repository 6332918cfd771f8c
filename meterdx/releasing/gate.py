"""Decides whether a candidate may replace the champion.

Scores cannot decide it: a model that learned from shifted labels scores well on those labels. So
the gate asks whether the labels that are new to the champion still have anything to do with its
probabilities, and whether the candidate found as much in the records as the champion did.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.exports import fold
from meterdx.features.sampling import evenly
from meterdx.runs.releases import Releases
from meterdx.runs.run import Run, Summary
from meterdx.scoring.metrics import association, mean_and_error
from meterdx.scoring.probability import Array
from meterdx.stages.evaluate import chosen_entry
from meterdx.stages.prepare import read

# Labels have lost their meaning when their association is under this part of the champion's.
COLLAPSE = 1 / 3
STANDARD_ERRORS = 3
# One export holds a candidate back on its own from this share of the history up.
MATERIAL_SHARE = 0.05
# Small daily exports are judged together, until they add up to this many rows.
POOLED_ROWS = 400
MIN_ROWS = 30
FOREIGN_SHARE = 0.25
MAX_AUDITED = 50_000


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str
    # Rows, mean association and its standard error, on the records that are new to the champion.
    audit: list[float] = field(default_factory=list)


def judge(run: Run, releases: Releases) -> Verdict:
    evaluation = run["evaluate"]
    entry = chosen_entry(evaluation)
    if not releases.champion:
        return Verdict(True, "It did best on validation, and there was no champion before.")
    card = releases.card()
    override = f"`meterdx promote {run.id}` releases it anyway."
    if releases.pinned:
        return Verdict(False, f"The champion was pinned by a rollback. {override}")
    usable = [each["model"] for each in evaluation["leaderboard"] if each["status"] == "ok"]
    if missing := [name for name in card["models"] if name not in usable]:
        return Verdict(
            False,
            f"The champion's own {', '.join(missing)} failed or was not trained in this run, so "
            f"there was nothing to compare with. {override}",
        )

    if foreign := _foreign_types(run, releases.run()):
        return Verdict(
            False,
            f"Many records suddenly have fault types that the champion never met "
            f"({', '.join(foreign[:5])}), as happens when an export's columns have shifted. "
            f"`meterdx forget EXPORT` withdraws one. {override}",
        )

    audit: list[float] = []
    expected, error = card["association"]
    if expected > STANDARD_ERRORS * error:
        doubt, audit = _audit_labels(run, releases, expected)
        mean, error = entry["association"]
        if not doubt and _collapsed(mean, error, expected):
            doubt = (
                "The candidate finds far less in the records than the champion did, as happens "
                "when labels are scrambled or columns are lost. Check the newest exports and the "
                "settings; `meterdx forget EXPORT` withdraws one."
            )
        if doubt:
            return Verdict(False, f"{doubt} {override}")
    if entry["model"] == card["kind"]:
        return Verdict(True, f"The champion's kind, {card['kind']}, was refitted.", audit)
    return Verdict(True, f"{entry['model']} beat {card['kind']} beyond noise on validation.", audit)


def _collapsed(mean: float, error: float, expected: float) -> bool:
    """Too low to be of use, and surely lower than the champion's own."""
    return mean < COLLAPSE * expected and mean + STANDARD_ERRORS * error < 2 * COLLAPSE * expected


def _audit_labels(run: Run, releases: Releases, expected: float) -> tuple[str, list[float]]:
    """A doubt about the labels that the champion has not seen, if there is one; and the audit."""
    champion = Predictor(releases.run())
    records = read(run, "clean")
    if not {*champion.card["columns"]} <= {*records.columns}:
        return "", []
    fresh = _unseen_labels(records, read(releases.run(), "records"), champion.card)
    worth = fresh.height / max(min(fresh.height, MAX_AUDITED), 1)
    fresh = fresh[evenly(fresh.height, MAX_AUDITED)]
    probabilities, types = champion.probabilities(fresh), fresh[schema.TYPE_NUMBER].to_numpy()

    def measure(rows: Array) -> list[float]:
        return [int(rows.sum()), *mean_and_error(association(probabilities[rows], types[rows]))]

    def doubt(files: list[str]) -> str:
        return (
            f"The new labels in {', '.join(files[:5])} have little or nothing to do with what the "
            "champion knows: they look scrambled or shifted. `meterdx forget EXPORT` withdraws one."
        )

    by_file = fresh[schema.FILE].value_counts(sort=True).rows()
    for file, rows in by_file:
        if rows >= MIN_ROWS and rows * worth >= MATERIAL_SHARE * records.height:
            _, mean, error = measure((fresh[schema.FILE] == file).to_numpy())
            if _collapsed(mean, error, expected):
                return doubt([file]), []
    # Corrections are mostly of surprising cases, so a few of them say nothing about the labels.
    new = ~fresh["_corrected"].to_numpy()
    if new.sum() < 2:
        return "", []
    audit = measure(new)
    rows, mean, error = _pool(audit, releases.log)
    if rows >= POOLED_ROWS / 2 and _collapsed(mean, error, expected):
        return doubt([file for file, _ in by_file]), []
    return "", audit


def _unseen_labels(records: pl.DataFrame, seen: pl.DataFrame, card: Summary) -> pl.DataFrame:
    """The records whose label the champion did not learn from, with its number for that label."""
    names = fold(pl.Series(card["fault_types"]))

    def keyed(frame: pl.DataFrame) -> pl.DataFrame:
        numbers = fold(frame[schema.FAULT_TYPE]).replace_strict(
            names, pl.Series(np.arange(len(names))), default=None
        )
        # With the attributes, records that have no asset number are told apart too.
        fault = frame.select(schema.ASSET, schema.FAULT_DATE, *card["columns"]).hash_rows()
        frame = frame.with_columns(numbers.alias(schema.TYPE_NUMBER), _fault=fault)
        return frame.drop_nulls(schema.TYPE_NUMBER)

    label = ["_fault", schema.TYPE_NUMBER]
    seen = keyed(seen).select(label)
    fresh = keyed(records).join(seen, label, how="anti", maintain_order="left")
    return fresh.with_columns(_corrected=fresh["_fault"].is_in(seen["_fault"].implode()))


def _foreign_types(run: Run, champion: Run) -> list[str]:
    """Fault types that the champion's history lacked, if they suddenly fill much of this one."""
    before = champion["screen"]
    known = fold(pl.Series([*before["fault_types"], *before["screened_out"]]))
    counts = run["screen"]["fault_types"]
    is_known = fold(pl.Series(list(counts))).is_in(known.implode())
    foreign = [name for name, met in zip(counts, is_known, strict=True) if not met]
    sudden = sum(counts[name] for name in foreign) >= FOREIGN_SHARE * sum(counts.values())
    return foreign if sudden else []


def _pool(today: list[float], log: list[Summary]) -> tuple[float, float, float]:
    """Today's audit together with the latest ones, back to the last decision made by hand."""
    audits = [today]
    for decision in reversed(log):
        if decision.get("by_hand") or sum(each[0] for each in audits) >= POOLED_ROWS:
            break
        audits += [decision["audit"]] if decision.get("audit") else []
    rows, means, errors = np.array(audits).T
    total = rows.sum()
    return total, rows @ means / total, math.hypot(*(rows * errors)) / total
