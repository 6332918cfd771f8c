"""Fault types: their names, and the words that are no fault type."""

import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.exports import is_not_a_fault, is_vague, means_open, rename_types
from meterdx.settings import FaultTypes
from tests.exports.samples import read

OPEN = [
    "待确认",
    "（待定）",
    "原因待查",
    "检测中",
    "T.B.C.",
    "Awaiting lab results",
    "pending",
    "?",
]
VAGUE = ["unknown", "Cause unknown", "Undetermined", "未知", "原因不明"]
SOUND = ["No Fault Found", "NFF", "无故障", "检测合格", "Tested OK"]
FAULTS = ["Open", "under voltage", "待机故障", "不合格", "其他", "Other", "no display", "02", None]


def export_of(folder, labels, **fault_types):
    rows = [["fault_date", "fault_type"], *(["2024-01-01", label] for label in labels)]
    return read(folder, rows, {"fault_types": fault_types})


def test_usual_words_have_one_meaning_each():
    labels, plain = pl.Series([*OPEN, *VAGUE, *SOUND, *FAULTS]), FaultTypes()
    assert labels.filter(means_open(labels, plain)).to_list() == OPEN
    assert labels.filter(is_vague(labels)).to_list() == VAGUE
    assert labels.filter(is_not_a_fault(labels, plain)).to_list() == SOUND


def test_words_for_not_known_yet_leave_a_fault_open(tmp_path):
    export = export_of(tmp_path, ["待确认", "at Bench", "unknown", "9"], open=["AT BENCH", "09"])
    assert export.rows["_status"].to_list() == ["open", "open", "accepted", "open"]
    assert "open: '待确认', 'at Bench', '9'" in export.notes[0]


def test_labels_are_spelled_as_the_export_does(tmp_path):
    export = export_of(tmp_path, ["02", "2", "电池（欠压）", "1.0", "1.10", "1.1", "NA"])
    spelled = ["02", "02", "电池（欠压）", "1.0", "1.10", "1.1", None]
    assert export.rows["fault_type"].to_list() == spelled
    assert "read as blank: 'NA'" in export.notes[0]
    assert "spelling: '2' as '02'" in export.notes[1]


def test_a_stray_full_stop_makes_no_new_type(tmp_path):
    found = export_of(tmp_path, ["Clock.", "clock", "Misc."]).rows["fault_type"]
    assert found.to_list() == ["Clock", "Clock", "Misc."]


def test_names_map_codes_merge_types_and_keep_look_alikes_apart(tmp_path):
    names = {"02": "cell", "cell": "battery", "0101": "a", "101": "b", "NA": "c", "9": "pending"}
    labels = ["2.0", "CELL", "Battery", "0101", "101", "NA", "9", "clock"]
    found = export_of(tmp_path, labels, names=names).rows["fault_type"]
    assert found.to_list() == ["battery"] * 3 + ["a", "b", "c", None, "clock"]
    assert rename_types(found, FaultTypes(names=names)).equals(found)


def test_a_listed_code_is_no_fault_under_its_new_name_too():
    fault_types = FaultTypes(not_a_fault=("00",), names={"0": "fine"})
    assert is_not_a_fault(pl.Series(["fine", "01"]), fault_types).to_list() == [True, False]


def test_names_in_a_circle_are_refused(tmp_path):
    with pytest.raises(InputError, match="back to itself"):
        export_of(tmp_path, ["c"], names={"a": "b", "b": "a"})
