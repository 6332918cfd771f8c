"""What a run found that someone should act on, in plain words and most urgent first."""

import math
from datetime import datetime, timedelta

from meterdx.reporting.health import standing
from meterdx.runs.card import Card
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import Diagnosed, Evaluation, Ingested, Monitored
from meterdx.runs.run import Run, Summary
from meterdx.wording import Notice, notice

# A lasting change is named for this long after it was followed.
CHANGE_NAMED = timedelta(days=7)
# The track record needs this many confirmed diagnoses before it can raise an alarm.
MIN_CONFIRMED = 50
WEEKS = 4


def attention(run: Run) -> list[Notice]:
    return [
        *standing(run.workspace),
        *_about_the_release(run),
        *_about_the_exports(run.get(Ingested)),
        *(notice("as-written", text=line) for line in _findings(run.get(Monitored).found)),
    ]


def _findings(found: Summary) -> list[str]:
    return [
        *(
            f"'{leak['column']}' may have been filled in after the repair: {leak['sign']}. If so, "
            "the scores are too good to be true; leave it out of the [columns] settings."
            for leak in found["leaks"]
        ),
        *_about_the_track_record(found["track_record"]),
        *(
            f"The rare fault type '{each['fault_type']}' is growing: {each['recent']} of its "
            f"{each['records']} records are from the last {each['days']} days."
            for each in found["growing"]
        ),
        *_about_the_fleet(found),
    ]


def _about_the_release(run: Run) -> list[Notice]:
    releases, decision = Releases.load(run.workspace), run.get(Decision)
    card, lines = Card.load(releases.run()), []
    if not decision.promoted and releases.champion != run.id:
        lines.append(notice("held-back", reason=decision.reason))
    named_from = (datetime.fromisoformat(run.manifest.started) - CHANGE_NAMED).isoformat()
    lines += [change.notice for change in releases.changes[-1:] if change.at >= named_from]
    if lost := run.get(Diagnosed).lost_columns:
        lines.append(notice("lost-columns", columns=lost))
    if not card.beats_baseline:
        lines.append(notice("no-signal"))
    failures = run.get(Evaluation).failures.items()
    return lines + card.notes + [notice("model-failed", model=m, cause=why) for m, why in failures]


def _about_the_exports(ingested: Ingested) -> list[Notice]:
    return ingested.notices + [
        notice("rows-rejected", rejected=each["rejected"], rows=each["rows"], file=each["file"])
        for each in ingested.receipts
        if each["outcome"] == "added" and each["rejected"] > 0.05 * each["rows"]
    ]


def _about_the_track_record(record: Summary) -> list[str]:
    weeks = record["weeks"][-WEEKS:]
    count = sum(week["confirmed"] for week in weeks)
    if count < MIN_CONFIRMED:
        return []
    right, stated = (
        sum(week[key] * week["confirmed"] for week in weeks) / count
        for key in ("accuracy", "stated")
    )
    if stated - right < max(0.05, 3 * math.sqrt(stated * (1 - stated) / count)):
        return []
    return [
        f"Of {count:,} recent diagnoses that are now confirmed, {right:.0%} were right, where the "
        f"model expected {stated:.0%}."
    ]


def _about_the_fleet(found: Summary) -> list[str]:
    lines = []
    if shifts := found["drift"]["shifts"]:
        largest = max(shifts, key=lambda shift: abs(shift["now"] - shift["before"]))
        columns = ", ".join(dict.fromkeys(shift["column"] for shift in shifts))
        lines.append(
            f"Drift since {found['drift']['since']} in {columns}. The largest: "
            f"'{largest['value']}' went from {largest['before']:.0%} to {largest['now']:.0%} "
            "of records."
        )
    if alerts := found["defects"]["alerts"]:
        first = alerts[0]
        lines.append(
            f"Possible family defects: {len(alerts):,}. The largest is {first['level']} "
            f"{first['name']}: {first['observed']:,} of its {first['records']:,} failures are "
            f"{first['fault_type']}, where {first['expected']:,.0f} were expected."
        )
    return lines
