import shutil

import openpyxl
import polars as pl
import pytest

import meterdx
from meterdx.diagnosis.stock import expected_counts
from meterdx.register import StoredRegister
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import TYPES, easy_export, opened, records_of


def test_each_row_has_its_diagnosis_candidates_reasons_and_action(champion):
    export = opened(easy_export(60, seed=1)).rename({"communication_mode": "通讯方式"})
    table = champion.diagnose(export)
    assert table["asset_number"].equals(export["asset_number"])
    for row, mode in zip(table.to_dicts(), export["通讯方式"], strict=True):
        assert row["diagnosis"] == TYPES[["RS485", "PLC", "4G"].index(mode)]
        assert row["diagnosis"] in row["candidates"].split(" | ")
        assert row["reasons"].startswith(f"通讯方式: {mode}; ")
        assert row["action"] == ("Bring a battery" if mode == "RS485" else None)
    assert sum(expected_counts(table).values()) == pytest.approx(60, abs=0.2)


def test_no_row_disappears_and_odd_ones_get_a_note(champion):
    export = easy_export(5).cast(pl.String).drop("fault_type")
    export[0, "fault_date"] = "soon"
    export[1, "manufacturer"] = "Newcomer"
    export[2, "manufacturer"] = " 588.0"
    table = champion.diagnose(pl.concat([export, export[4]]))
    assert table.height == table["diagnosis"].count() == 6
    assert "fault date" in table["note"][0]
    assert table["note"][1] == "manufacturer 'Newcomer' is new to the model."
    assert table["note"][2] is None


def test_an_empty_table_gives_an_empty_list(champion):
    export = easy_export(5)
    assert champion.diagnose(export.clear()).equals(champion.diagnose(export).clear())


def test_respelled_categories_and_the_true_label_change_nothing(champion):
    export = easy_export(30, seed=2)
    respelled = opened(export).with_columns(
        pl.col("communication_mode").str.to_lowercase(),
        pl.col("manufacturer").str.strip_prefix("0"),
    )
    first, second = (champion.diagnose(each).select("^p_.*$") for each in (export, respelled))
    assert first.equals(second)


def test_an_export_without_a_column_that_the_model_uses_is_refused(champion):
    with pytest.raises(meterdx.InputError, match="communication_mode"):
        champion.diagnose(easy_export(5).drop("communication_mode"))


def test_users_text_stays_text_in_the_workbook(champion, tmp_path):
    export = easy_export(3).with_columns(manufacturer=pl.lit("=1+1"))
    export.write_csv(tmp_path / "in.csv")
    champion.write_work_list(tmp_path / "in.csv", tmp_path / "out.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    first = {name.value: cell for name, cell in zip(header, rows[0], strict=True)}
    assert (first["manufacturer"].value, first["manufacturer"].data_type) == ("=1+1", "s")
    assert first["asset_number"].value == "0000000000000000000001"
    with pytest.raises(meterdx.InputError, match="one of the exports"):
        champion.write_work_list(tmp_path / "in.csv", tmp_path / "in.csv")


def with_settings(champion, tmp_path, text):
    (tmp_path / "meterdx.toml").write_text(text, encoding="utf-8")
    return meterdx.load(champion.workspace.root, tmp_path / "meterdx.toml")


def test_an_older_champions_types_are_renamed_and_merged(champion, tmp_path):
    names = '[fault_types.names]\nbattery = "power"\nCLOCK = "power"\n[actions]\npower = "Go"'
    export = opened(easy_export(60, seed=1))
    before, after = (
        champion.diagnose(export),
        with_settings(champion, tmp_path, names).diagnose(export),
    )
    assert {*after.select("^p_.*$").columns} == {"p_power", "p_通信故障"}
    assert (after["p_power"] - before["p_battery"] - before["p_clock"]).abs().max() < 1e-6
    renamed = before["diagnosis"].replace({"battery": "power", "clock": "power"})
    assert after["diagnosis"].equals(renamed)
    assert after["action"].is_not_null().equals(renamed == "power")
    assert after["reasons"].equals(before["reasons"])


def test_a_type_that_now_means_open_is_never_given(champion, tmp_path):
    table = with_settings(champion, tmp_path, 'fault_types.open = ["clock"]').diagnose(
        easy_export(30)
    )
    assert "p_clock" not in table
    assert not table["candidates"].str.contains("clock").any()
    assert table.select("^p_.*$").sum_horizontal().to_list() == pytest.approx([1] * 30)


def test_a_kept_column_is_copied_and_never_passes_for_ours(champion, tmp_path):
    export = easy_export(2).with_columns(
        note=pl.lit(" 007 "), p_x=pl.lit("1"), ticket=pl.lit("T01")
    )
    keeping = with_settings(champion, tmp_path, 'columns.keep = ["note", "p_x", "absent"]')
    row = keeping.diagnose(export).row(0, named=True)
    assert (row["export_note"], row["export_p_x"], row["absent"]) == (" 007 ", "1", None)
    assert row["ticket_number"] == "T01"


def test_the_register_fills_in_what_a_ticket_leaves_out(champion, tmp_path):
    workspace = Workspace.open(shutil.copytree(champion.workspace.root, tmp_path / "workspace"))
    export = opened(easy_export(6, first=900))
    export.head(5).drop("fault_date", "fault_type").write_csv(tmp_path / "register.csv")
    StoredRegister(workspace).add(
        tmp_path / "register.csv", champion.settings, records_of(export), named=True
    )
    knowing, bare = meterdx.load(workspace.root), export.select("asset_number", "fault_date")
    table = knowing.diagnose(bare)
    assert table.head(5).equals(champion.diagnose(export).head(5))
    assert "the register does not describe this meter" in table["note"][5]
    with pytest.raises(meterdx.InputError, match="communication_mode"):
        knowing.diagnose(bare.drop("asset_number"))


def test_dates_that_could_be_read_either_way_follow_the_workspaces_exports(tmp_path):
    export = easy_export(300).with_columns(pl.col("^.*_date$").dt.strftime("%d/%m/%Y"))
    pipeline.completed(tmp_path, export, pipeline.settings_with())
    ticket = export.head(1).with_columns(fault_date=pl.lit("03/04/2024"), operation_date=None)
    ticket.write_csv(tmp_path / "ticket.csv")
    for source in (ticket, tmp_path / "ticket.csv"):
        assert str(meterdx.load(tmp_path).diagnose(source)["fault_date"][0]) == "2024-04-03"
