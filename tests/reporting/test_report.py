import html
import re
import shutil
from pathlib import Path

import polars as pl

from meterdx.releasing import by_hand
from meterdx.runs.card import Card
from meterdx.runs.releases import Releases
from meterdx.runs.results import Evaluation
from tests import pipeline
from tests.fleet import easy_export, opened, shuffled

STORED = Path(__file__).parents[1] / "workspaces"


def section(run, anchor):
    page = (run.folder / "report.html").read_text("utf-8")
    inside = re.search(f'<section id="{anchor}".*?</section>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inside)).split())


def test_it_says_plainly_when_nothing_beats_the_shares(tmp_path):
    run = pipeline.completed(tmp_path, shuffled(easy_export(300)), pipeline.settings_with())
    assert "does no better than the fault types" in section(run, "todo")


def test_after_a_held_back_run_the_figures_are_those_of_the_model_in_use(tmp_path):
    export = easy_export()
    waiting = pl.concat([export[:-40], opened(export[-40:])])
    first = pipeline.completed(tmp_path, waiting, pipeline.settings_with())
    blind = pipeline.settings_with(columns={"categorical": ["manufacturer"]})
    run = pipeline.completed(tmp_path, export[-40:], blind)
    sound, held = (each.get(Evaluation).candidate.scores.accuracy for each in (first, run))
    assert held < sound - 0.2
    todo = section(run, "todo")
    assert f"{sound:.0%} diagnosed right" in todo
    assert "held back" in todo
    assert "as a guess" not in todo
    assert f"from run {first.id}" in section(run, "trust")
    assert "Of 40 diagnoses that have since been confirmed" in section(run, "trust")
    assert "not in use" in section(run, "models")


def test_a_champion_of_format_1_is_described_from_its_card(tmp_path):
    shutil.copytree(STORED / "format-1-blend", tmp_path, dirs_exist_ok=True)
    run = pipeline.completed(tmp_path, None, pipeline.settings_with())
    old = Releases.load(run.workspace).run(Releases.load(run.workspace).line[0])
    by_hand.promote(run.workspace, old.id)
    pipeline.pipeline.refresh_latest(run.workspace)
    assert f"{Card.load(old).scores['accuracy']:.0%} diagnosed right" in section(run, "todo")
    assert "no longer at hand" in section(run, "trust")


def test_the_command_for_rejected_rows_names_the_file(tmp_path):
    undated = pl.when(pl.int_range(pl.len()) % 10 > 0).then("fault_date")
    export = easy_export(300).with_columns(fault_date=undated)
    run = pipeline.completed(tmp_path / "a b", export, pipeline.settings_with("baseline"))
    assert f"meterdx check '{tmp_path}/a b/export-0.csv'" in section(run, "todo")
    assert "left out: the fault date is missing 30" in section(run, "records")
