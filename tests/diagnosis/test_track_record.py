import shutil
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meterdx
from meterdx.diagnosis import track_record
from meterdx.diagnosis.faults import KEYS, find
from meterdx.diagnosis.queue import Diagnosed
from meterdx.diagnosis.track_record import jot, keep, score
from meterdx.errors import DamagedError
from meterdx.settings import FaultTypes
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import easy_export, opened

DAY, LATER = date(2024, 5, 1), date(2024, 5, 9)
FAULT = {"asset_number": pl.String, "ticket_number": pl.String, "fault_date": pl.Date}


def said(*rows):
    table = pl.DataFrame(rows, FAULT | {"diagnosis": pl.String}, orient="row")
    return table.with_columns(diagnosis_probability=0.9, candidates=pl.col("diagnosis") + " | c")


def found(*rows):
    return pl.DataFrame(rows, FAULT | {"fault_type": pl.String}, orient="row")


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path)


def test_what_was_said_is_scored_when_the_fault_is_confirmed(tmp_path):
    root, settings = tmp_path / "workspace", pipeline.settings_with()
    export = easy_export(900, noise=0.3)
    first = pipeline.completed(root, pl.concat([export[:800], opened(export[800:880])]), settings)
    # By hand too: 20 faults that are open, and 30 whose answer the champion has learned.
    opened(pl.concat([export[880:], export[:30]])).write_csv(tmp_path / "by-hand.csv")
    meterdx.load(root).write_work_list(tmp_path / "by-hand.csv", tmp_path / "out.csv")
    diagnoses = pl.concat(
        pl.read_csv(file)["diagnosis"]
        for file in (first.folder / "work-list.csv", tmp_path / "out.csv")
    )[:100]

    queue = pipeline.completed(root, export[800:], settings).get(Diagnosed)
    record = queue.track_record
    assert record.confirmed == sum(week.confirmed for week in record.weeks) == 100
    assert record.accuracy == pytest.approx((diagnoses == export["fault_type"][800:]).mean())
    assert queue.notices() == []


def test_far_fewer_right_than_stated_raises_an_alarm(workspace):
    keep(workspace, "run", said(*((str(n), None, DAY, "a") for n in range(1, 101))))
    records = found(*((str(n), None, DAY, "ab"[n % 2]) for n in range(1, 101)))
    (alarm,) = score(workspace, records, FaultTypes()).notices()
    assert alarm.arguments == pytest.approx({"count": 100, "right": 0.5, "stated": 0.9})


@pytest.mark.parametrize("put", [keep, jot])
def test_a_fault_is_known_by_its_ticket_and_only_its_first_diagnosis_counts(workspace, put):
    put(
        workspace, "run", said(("1", "T1", DAY, "a"), (None, "T2", DAY, "a"), ("4", "T3", DAY, "b"))
    )
    put(workspace, "run", said(("01", "t1", LATER, "b"), ("2", None, LATER, "b")))
    put(workspace, "run", said(("6", None, DAY, "a")).drop("ticket_number"))
    records = found(
        ("1", "T1", LATER, "a"),
        ("2", "T2", LATER, "a"),
        ("3", "T3", DAY, "a"),
        ("4", "T3", DAY, "b"),
        ("6", "T6", DAY, "a"),
    )
    record = score(workspace, records, FaultTypes())
    assert (record.confirmed, record.accuracy) == (4, 1)
    assert score(workspace, records, FaultTypes()) == record


def test_diagnoses_given_under_an_old_name_stay_right(workspace):
    keep(workspace, "run", said(("1", None, DAY, "02"), ("2", None, DAY, "02")))
    records = found(("1", None, DAY, "battery"), ("2", None, DAY, "clock"))
    record = score(workspace, records, FaultTypes(names={"02": "battery", "c": "clock"}))
    assert (record.accuracy, record.coverage) == (0.5, 1)


def test_the_journal_outlives_a_cut_line_and_stays_small(workspace, monkeypatch):
    monkeypatch.setattr(track_record, "JOURNAL_BYTES", 2000)
    folder = workspace.root / "diagnoses"
    jot(workspace, "run", said(("1", None, DAY, "电池")))
    with (folder / "journal.jsonl").open("ab") as journal:
        journal.write('{"diagnosis":"电'.encode()[:-1])
    for number in range(2, 31):
        jot(workspace, "run", said((str(number), None, DAY, "a")))
    assert len(list(folder.glob("new-*"))) == 2
    assert score(workspace, found(), FaultTypes()).kept == 30


@pytest.mark.parametrize(
    ("name", "state"),
    [("diagnoses.parquet", "damaged"), ("diagnoses.parquet", "missing"), ("new-*", "damaged")],
)
def test_a_lost_file_is_named_with_its_remedy_and_nothing_is_deleted(workspace, name, state):
    folder = workspace.root / "diagnoses"
    keep(workspace, "run", said(("1", None, DAY, "a")))
    score(workspace, found(), FaultTypes())
    keep(workspace, "run", said(("2", None, DAY, "a")))
    (path,) = folder.glob(name)
    backup = path.read_bytes()
    path.write_bytes(backup[:-40]) if state == "damaged" else path.unlink()
    files = sorted(folder.iterdir())
    with pytest.raises(DamagedError, match=f"{path.name} is {state}.*Restore it"):
        score(workspace, found(), FaultTypes())
    assert sorted(folder.iterdir()) == files
    path.write_bytes(backup)
    assert score(workspace, found(), FaultTypes()).kept == 2
    shutil.rmtree(folder)
    assert score(workspace, found(), FaultTypes()).kept == 0


NUMBER = st.sampled_from([None, "1", "2", "3"])
FAULTS = st.lists(st.tuples(NUMBER, NUMBER, st.sampled_from([DAY, LATER])), max_size=6)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(FAULTS, FAULTS)
def test_a_fault_is_never_taken_for_one_with_another_ticket_or_meter(asked, held):
    schema = dict(zip(KEYS, FAULT.values(), strict=True))
    positions = find(*(pl.DataFrame(rows, schema, orient="row") for rows in (asked, held)))
    for fault, at in zip(asked, positions, strict=True):
        if at is not None:
            assert all(a == b or None in (a, b) for a, b in zip(fault[:2], held[at], strict=False))
        if all(fault) and held.count(fault) == 1:
            assert at == held.index(fault)
