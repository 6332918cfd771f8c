"""Any mix of deliveries must give the records of a plain dictionary that is updated in order."""

import os
import random
import shutil
from datetime import date, timedelta

import pytest

from meterdx.history import History
from meterdx.settings import Settings
from meterdx.wording import notice
from tests.history.conftest import LONG_AGO

TYPES = ["clock", "battery", "display"]
COLUMNS = ["asset_number", "ticket_number", "manufacturer", "operation_date", "fault_date"]
COMPARED = ["manufacturer", "operation_date", "fault_date", "fault_type"]
# The header that only these settings know, so that a file which has it is accepted late.
LATE_HEADER = "finding"
LATER = Settings().changed({"columns": {"fault_type": LATE_HEADER}})


def as_csv(rows, columns, label_header):
    lines = [[*columns, label_header]]
    lines += [[str(row[name] or "") for name in (*columns, "fault_type")] for row in rows]
    return "".join(",".join(line) + "\n" for line in lines).encode()


def deliveries(rng, identity, days):
    """Each day's rows, as a utility's system would export them."""
    faults = []
    for day in range(days):
        dump = rng.random() < 0.4
        # Without an identity, only a dump of several days can show a correction for what it is.
        correcting = identity or (dump and day > 4)
        changed = []
        for fault in faults:
            if fault["fault_type"] is None and rng.random() < 0.4:
                fault["fault_type"] = rng.choice(TYPES)
            elif correcting and rng.random() < 0.06:
                fault["fault_type"] = fault["fault_type"] and rng.choice(TYPES)
            elif correcting and rng.random() < 0.04:
                fault["manufacturer"] = rng.choice("abc")
            else:
                continue
            changed.append(fault)
        for number in range(len(faults), len(faults) + rng.randint(1, 4)):
            fault = {
                "number": number,
                "asset_number": 100 + number,
                "ticket_number": f"T{number}",
                "manufacturer": rng.choice("abc"),
                "operation_date": date(2015, 1, 1) + timedelta(number),
                "fault_date": date(2023, 1, 1) + timedelta(day),
                "fault_type": rng.choice([None, None, *TYPES]),
            }
            faults.append(fault)
            changed.append(fault)
        rows = [dict(fault) for fault in (faults if dump else changed)]
        yield rng.sample(rows, len(rows))


def reference(delivered):
    records = {}
    for rows in delivered:
        for row in rows:
            known = {name: value for name, value in row.items() if value is not None}
            records[row["number"]] = records.get(row["number"], row) | known
    return sorted((tuple(row[name] for name in COMPARED) for row in records.values()), key=str)


def held(history):
    return sorted(history.records().select(COMPARED).rows(), key=str)


def check(workspace, seed, days):
    rng = random.Random(seed)
    identity = [["asset_number"], ["ticket_number"], [], COLUMNS[:2]][seed % 4]
    columns, history = [*identity, *COLUMNS[2:]], History(workspace, Settings())
    delivered = list(deliveries(rng, identity, days))

    def arrive(path, content, day):
        path.write_bytes(content)
        os.utime(path, (LONG_AGO + day * 86_400,) * 2)
        history.add_inbox(workspace.inbox)

    for day, rows in enumerate(delivered):
        path = workspace.inbox / rng.choice(["daily.csv", f"day{day}.csv"])
        late = rng.random() < 0.25
        content = as_csv(rows, columns, LATE_HEADER if late else "fault_type")
        if rng.random() < 0.3:
            arrive(path, content[: rng.randrange(len(content) // 2, len(content))], day)
        arrive(path, content, day)

    history = History(workspace, LATER)
    history.add_inbox(workspace.inbox)
    assert held(history) == reference(delivered)
    return history


@pytest.mark.parametrize(
    "seed", [2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 17))]
)
def test_the_records_are_those_of_the_reference(workspace, seed):
    check(workspace, seed, days=8)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(101, 103))
def test_neither_a_rebuild_nor_setting_aside_and_taking_back_changes_them(workspace, seed):
    history = check(workspace, seed, days=10)
    records = history.records()
    doubted = [random.Random(seed).choice(history.exports()).id]
    history.set_aside(doubted, notice("doubt"))
    assert doubted[0] not in history.records()["_export"]
    history.take_back(doubted)
    assert history.records().equals(records)
    shutil.rmtree(workspace.history / "merged")
    assert history.records().equals(records)
