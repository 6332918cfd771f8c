import shutil

import polars as pl
import pytest

import meterdx
from meterdx.errors import InputError, MeterdxError
from meterdx.history import History
from meterdx.runs.releases import Releases
from meterdx.runs.run import CANDIDATE, list_runs
from meterdx.simulation.simulator import simulate
from meterdx.stages import release
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import TYPES, easy_export, shuffled
from tests.pipeline import settings_with

FIRST = "00001"


def shifted(export):
    return export.with_columns(pl.col("fault_type").replace(TYPES, [*TYPES[1:], TYPES[0]]))


def off_by_one_row(export):
    return export.with_columns(pl.col("fault_type").shift(1).backward_fill())


def day(number, rows=40):
    return easy_export(rows, seed=number, first=1000 * number)


def champion(root):
    return meterdx.load(root).id[:5]


@pytest.fixture(scope="module")
def first_day(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    pipeline.completed(root, easy_export(1000), settings_with())
    return root


@pytest.fixture
def root(first_day, tmp_path):
    return shutil.copytree(first_day, tmp_path / "workspace")


def test_an_ordinary_day_refreshes_the_champion_and_noise_does_not_change_its_kind(root):
    run = pipeline.released(root, day(1), settings_with("linear,trees,blend"))
    assert run["release"]["promoted"]
    assert (meterdx.load(root).kind, meterdx.load(root).card["records"]) == ("linear", 1040)


def test_a_gain_beyond_noise_changes_the_kind(tmp_path):
    pipeline.completed(tmp_path, easy_export(), settings_with("baseline"))
    run = pipeline.released(tmp_path, None, settings_with("linear"))
    assert run["release"]["reason"] == "linear beat baseline beyond noise on validation."


@pytest.mark.parametrize("spoil", [shuffled, shifted, off_by_one_row])
@pytest.mark.parametrize("export", [easy_export(1000), day(1, 200)], ids=["dump", "increment"])
def test_spoiled_labels_never_displace_the_champion(root, spoil, export):
    run = pipeline.released(root, spoil(export), settings_with())
    assert not run["release"]["promoted"]
    assert "export-1.csv" in run["release"]["reason"]
    assert champion(root) == FIRST


def test_labels_from_the_wrong_column_never_displace_the_champion(root):
    export = easy_export(1000).with_columns(fault_type="communication_mode")
    assert (
        "columns have shifted"
        in pipeline.released(root, export, settings_with())["release"]["reason"]
    )
    assert champion(root) == FIRST


def test_spoiled_labels_are_caught_without_asset_numbers(tmp_path):
    export = easy_export(1000).drop("asset_number")
    pipeline.completed(tmp_path, export, settings_with())
    run = pipeline.released(tmp_path, shifted(export[:300]), settings_with())
    assert "export-1.csv" in run["release"]["reason"]


def test_a_changed_setting_alone_refreshes_the_champion(root):
    assert pipeline.released(root, None, settings_with(seed=1))["release"]["promoted"]


def test_a_spoiled_export_holds_back_later_days_too_until_it_is_forgotten(root):
    pipeline.completed(root, shuffled(day(1, 200)), settings_with())
    assert not pipeline.completed(root, day(2, 900), settings_with())["release"]["promoted"]
    History(Workspace.open(root), settings_with()).forget("export-1.csv")
    assert pipeline.completed(root, None, settings_with())["release"]["promoted"]


def test_small_spoiled_exports_are_caught_together(root):
    exports = (shuffled(easy_export(45, seed=n, first=1000 + 45 * n)) for n in range(6))
    assert not all(
        pipeline.completed(root, e, settings_with())["release"]["promoted"] for e in exports
    )


def test_a_few_corrections_are_not_taken_for_spoiled_labels(root):
    assert pipeline.released(root, shifted(easy_export(1000)[:35]), settings_with())["release"][
        "promoted"
    ]


def test_a_candidate_that_lost_its_columns_is_held_back(root):
    blind = settings_with(columns={"categorical": ["manufacturer"]})
    assert "finds far less" in pipeline.released(root, None, blind)["release"]["reason"]


def test_a_rollback_holds_until_a_run_is_promoted_by_hand(root):
    workspace = Workspace.open(root)
    with pytest.raises(InputError, match="no earlier champion"):
        release.rollback(workspace)
    pipeline.completed(root, day(1), settings_with())
    release.rollback(workspace)
    assert "pinned" in pipeline.completed(root, day(2), settings_with())["release"]["reason"]
    assert champion(root) == FIRST
    release.promote(workspace, "3")
    assert champion(root) == "00003"
    assert pipeline.completed(root, day(3), settings_with())["release"]["promoted"]
    actions = [each["action"] for each in Releases.load(workspace).log]
    assert actions == ["promoted", "promoted", "rolled back", "held back", "promoted", "promoted"]


def test_a_model_that_does_not_load_is_never_switched_to(root):
    run = pipeline.completed(root, shuffled(day(1, 200)), settings_with())
    (run.folder / CANDIDATE / "linear" / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(MeterdxError, match="does not work in a fresh process"):
        release.promote(Workspace.open(root), run.id)
    assert champion(root) == FIRST


def test_retention_spares_the_champion_and_its_rollback_target(root):
    keep_one = settings_with(operation={"keep_runs": 1})
    for export in (day(1), day(2), shuffled(day(3, 200)), day(4)):
        pipeline.completed(root, export, keep_one)
    assert [run.id[:5] for run in list_runs(Workspace.open(root))] == ["00002", "00003", "00005"]
    release.rollback(Workspace.open(root))
    assert champion(root) == "00002"


def test_the_same_records_in_another_file_are_nothing_new_but_a_changed_setting_is(root):
    assert pipeline.prepared(root, easy_export(1000).reverse(), settings_with()).complete
    assert not pipeline.prepared(root, None, settings_with(seed=1)).complete


def test_a_new_fault_type_does_not_take_over_the_work_list(tmp_path):
    export = simulate(7000).export
    row = pl.int_range(pl.len())
    new = pl.when((row >= 5400) & (row % 5 == 0)).then(pl.lit("new")).otherwise("fault_type")
    export = export.with_columns(fault_type=new)
    pipeline.released(tmp_path, export[:6000], settings_with(least=100))
    later = export[6000:].drop_nulls("fault_type")
    table = meterdx.load(tmp_path).diagnose(later, reasons=False)
    said, top = ((table[c] == later["fault_type"]).mean() for c in ("diagnosis", "most_probable"))
    assert said >= top - 0.03
