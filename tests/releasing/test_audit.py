import numpy as np
import polars as pl
import pytest

import meterdx
from meterdx.history import History
from meterdx.runs.results import Reported
from meterdx.wording import words
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import TYPES, day, easy_export, opened, shifted, shuffled
from tests.pipeline import settings_with


def off_by_one_row(export):
    return export.with_columns(pl.col("fault_type").shift(1).backward_fill())


def wrong_column(export):
    return export.with_columns(fault_type="communication_mode")


def partly_wrong(export):
    wrong = pl.Series(np.random.default_rng(0).random(export.height) < 0.3)
    label = pl.when(wrong).then(shifted(export)["fault_type"]).otherwise("fault_type")
    return export.with_columns(fault_type=label)


def commonest_misnamed(export):
    return export.with_columns(pl.col("fault_type").replace(TYPES[2], "rare"))


def history(root):
    return History(Workspace.open(root), settings_with())


def set_aside(root):
    return [export.name for export in history(root).exports() if export.set_aside]


def attention(run):
    return " ".join(words(each) for each in run.get(Reported).attention)


def accuracy(root, later):
    said = meterdx.load(root).diagnose(later, reasons=False)["diagnosis"]
    return (said == later["fault_type"]).mean()


@pytest.mark.parametrize(
    "spoil", [shuffled, shifted, off_by_one_row, wrong_column, partly_wrong, commonest_misnamed]
)
@pytest.mark.parametrize("export", [easy_export(1000), day(1, 200)], ids=["dump", "increment"])
def test_spoiled_labels_never_reach_the_records(root, spoil, export):
    before = history(root).records()
    pipeline.taken(root, spoil(export), settings_with())
    assert set_aside(root) == ["export-1.csv"]
    assert history(root).records().equals(before)


def test_spoiled_labels_are_caught_without_asset_numbers(tmp_path):
    export = easy_export(1000).drop("asset_number")
    pipeline.released(tmp_path, export, settings_with())
    pipeline.taken(tmp_path, shifted(export[:300]), settings_with())
    assert set_aside(tmp_path) == ["export-1.csv"]


def test_the_other_exports_go_on_and_every_run_names_the_one_set_aside(root):
    bad = pl.concat([shuffled(day(1, 200)), opened(day(2, 5))])
    command = "`meterdx accept export-1.csv`"
    assert command in attention(pipeline.completed(root, bad, settings_with()))
    assert pl.read_csv(root / "latest" / "work-list.csv").height == 5
    run = pipeline.completed(root, day(3, 250), settings_with())
    assert (meterdx.load(root).id, meterdx.load(root).card.records) == (run.id, 1250)
    assert command in attention(run)
    history(root).take_back([history(root).find("export-1.csv").id])
    assert command not in attention(pipeline.completed(root, None, settings_with()))
    assert meterdx.load(root).card.records == 1450


def test_a_night_whose_only_export_is_set_aside_says_so_in_the_report(root):
    assert pipeline.completed(root, shifted(day(1)), settings_with()).id.startswith("00001")
    assert "meterdx accept" in (root / "latest" / "report.html").read_text("utf-8")


def test_small_spoiled_exports_are_caught_together(root):
    for number in range(1, 5):
        pipeline.released(root, shifted(day(number, 6)), settings_with())
    assert len(set_aside(root)) >= 2


@pytest.mark.parametrize(
    "export",
    [
        shifted(easy_export(1000)[:35]),
        day(1, 200).with_columns(pl.col("fault_type").replace(TYPES[0], "renamed")),
        day(1, 300).filter(pl.col("fault_type") != TYPES[2]),
        pl.concat([day(1, 150), day(2, 50).with_columns(fault_type=pl.lit(TYPES[0]))]),
    ],
    ids=["a few corrections", "a new type", "a vanished type", "a surge"],
)
def test_sound_surprises_are_not_set_aside(root, export):
    pipeline.taken(root, export, settings_with())
    assert set_aside(root) == []


def test_a_lasting_change_is_followed_on_its_third_day_until_it_is_forgotten(root):
    for number in (1, 2, 3):
        run = pipeline.completed(root, shifted(day(number, 80)), settings_with())
    assert set_aside(root) == []
    assert "lasting change" in attention(run)
    assert accuracy(root, shifted(day(4, 200))) > 0.85
    for number in (1, 2, 3):
        history(root).forget(f"export-{number}.csv")
    pipeline.released(root, None, settings_with())
    assert accuracy(root, day(4, 200)) > 0.85


@pytest.mark.parametrize("spoil", [shuffled, wrong_column])
def test_labels_that_stay_meaningless_stay_aside(root, spoil):
    for number in (1, 2, 3, 4):
        pipeline.taken(root, spoil(day(number, 80)), settings_with())
    assert len(set_aside(root)) == 4
