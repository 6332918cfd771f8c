import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from tests import pipeline
from tests.fleet import easy_export, opened, shuffled

MARKUP = "<b id=x>'\"</script><a href=//x>y</a>"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_draws_offline_fits_a_phone_and_keeps_users_text_as_text(tmp_path):
    export = easy_export(700).with_columns(pl.col("fault_type").replace("clock", MARKUP))
    settings = pipeline.settings_with("linear,trees,svm,blend")
    pipeline.completed(tmp_path, pl.concat([export[:640], opened(export[640:])]), settings)
    run = pipeline.completed(tmp_path, export[640:680], settings)
    url, requests, errors = (run.folder / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(url)
        assert page.locator(".js-plotly-plot").count() == page.locator("figure").count() == 8
        labels = page.locator(".ytick text").all_text_contents()
        assert {MARKUP, "通信故障"} <= {label.strip() for label in labels}
        assert page.locator("#x, svg a, td a").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert "Of 40 diagnoses that have since been confirmed" in page.inner_text("main")
    assert (requests, errors) == ([url], [])


def test_it_says_plainly_when_nothing_beats_the_shares(tmp_path):
    run = pipeline.completed(tmp_path, shuffled(easy_export()), pipeline.settings_with())
    assert "does no better than the fault types" in (run.folder / "report.html").read_text("utf-8")
