"""What a run found that someone should act on, in plain words and most urgent first."""

import math

from meterdx.runs.run import Run, Summary

# The track record needs this many confirmed diagnoses before it can raise an alarm.
MIN_CONFIRMED = 50
WEEKS = 4


def attention(run: Run) -> list[str]:
    found = run["monitor"]
    return [
        *_about_the_release(run),
        *_about_the_exports(run),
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


def refusals(ingested: Summary, *outcomes: str) -> list[str]:
    return [
        f"An export was refused. {each['message']}"
        for each in ingested["receipts"]
        if each["outcome"] in outcomes
    ]


def _about_the_release(run: Run) -> list[str]:
    lines = []
    if not run["release"]["promoted"]:
        lines.append(f"The new model was held back. {run['release']['reason']}")
    if lost := run["diagnose"].get("lost_columns"):
        lines.append(f"No work list was written: the champion needs {', '.join(lost)}.")
    if not run["evaluate"]["beats_baseline"]:
        lines.append(
            "On the newest records the model does no better than the fault types' shares alone. "
            "The attributes say little about the fault, so treat its diagnoses as a guess."
        )
    for entry in run["evaluate"]["leaderboard"]:
        if entry["status"] == "failed":
            lines.append(f"The model {entry['model']} failed: {entry['notes'][0]}")
    return lines


def _about_the_exports(run: Run) -> list[str]:
    ingested = run["ingest"]
    return refusals(ingested, "refused", "still-refused") + [
        f"{each['rejected']:,} of {each['rows']:,} rows of {each['file']} were rejected. "
        "`meterdx check` shows why."
        for each in ingested["receipts"]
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
