"""The report of an awkward fleet: 15 fault types with long names, markup, and a bad batch."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from meterdx.reporting.attention import by_section
from meterdx.reporting.pages.run_page import write_report
from meterdx.runs.run import Run
from tests import pipeline
from tests.fleet import easy_export, opened

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

MARKUP = "<b id=x>'\"</script><a href=//x>y</a>"
TYPES = [
    MARKUP,
    "real-time clock drifts beyond its tolerance after a battery change",
    *(f"电能表载波通信模块损坏导致无法远程抄表（第{number}类）" for number in range(13)),
]
LAPTOP, PHONE = 1280, 390
# In CSS pixels, between the margins.
PAPERS = {"A4": 703, "Letter": 725}
STICKS_OUT = """(selector) => [...document.querySelectorAll(selector)]
    .filter(each => each.checkVisibility()
        && (each.getBoundingClientRect().right > innerWidth
            || each.clientWidth && each.scrollWidth > each.clientWidth + 1))
    .map(each => each.textContent)"""


def awkward_export(rows=1000):
    rng = np.random.default_rng(0)
    design, batch = rng.integers(0, len(TYPES), rows), rng.integers(0, 8, rows)
    types = np.where(rng.random(rows) < 0.3, rng.integers(0, len(TYPES), rows), design)
    types[(batch == 0) & (rng.random(rows) < 0.5)] = 2
    return easy_export(rows).with_columns(
        equipment_specification=pl.Series([f"DDZY{number}" for number in design]),
        manufacturer=pl.lit("某某省电力仪器仪表制造股份有限公司"),
        batch=pl.Series([f"2019-{number:04}" for number in batch]),
        fault_type=pl.Series(TYPES).gather(types),
    )


def register_of(export):
    """The failed meters, and more of each batch but the bad one."""
    failed = export.drop("fault_type").rename({"fault_date": "removal_date"})
    sound = pl.concat([failed, failed.filter(pl.col("batch") != "2019-0000")] * 2).with_columns(
        asset_number=pl.format("9{}", pl.int_range(pl.len())), removal_date=pl.lit(None, pl.Date)
    )
    return pl.concat([failed, sound])


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    root, export = tmp_path_factory.mktemp("awkward"), awkward_export()
    register_of(export).write_csv(root / "register.csv")
    settings = pipeline.settings_with(fleet={"register_path": root / "register.csv"})
    run = pipeline.completed(root, pl.concat([export[:-40], opened(export[-40:])]), settings)
    chinese = Run(run.folder)
    vars(chinese)["settings"] = run.settings.changed({"language": "zh"})
    write_report(chinese, by_section(run), run.folder / "zh.html")
    return {"en": run.folder / "report.html", "zh": run.folder / "zh.html"}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=["en", "zh"])
def loaded(request, reports, browser):
    url, requests, errors = reports[request.param].as_uri(), [], []
    page = browser.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    yield page
    page.close()
    assert (requests, errors) == ([url], [])


@pytest.fixture
def page(loaded):
    loaded.emulate_media(media="screen", color_scheme="light")
    return loaded


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("""Promise.all(
        [...document.querySelectorAll("[data-figure]")].map(Plotly.Plots.resize)).then(() => {})""")


def test_it_leads_with_what_to_do_and_every_link_leads_somewhere(page, reports):
    order = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert (order[:5], order[-1]) == (["todo", "queue", "defects", "rates", "stock"], "models")
    assert page.locator("#todo li").count() == page.locator("#todo li a[href^='#']").count() > 1
    for link in page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))"):
        assert link[1:] in order or (reports["en"].parent / link).is_file()


def test_users_text_stays_text_and_the_charts_are_drawn(page):
    assert MARKUP in page.locator("#queue .bars div").all_text_contents()
    assert MARKUP in page.locator("#stock td").all_text_contents()
    assert page.locator("#x, a[href='//x']").count() == 0
    assert page.locator(".js-plotly-plot").count() == page.locator("[data-figure]").count() > 0


def test_it_is_in_one_language_and_free_of_jargon(page):
    chinese = page.get_attribute("html", "lang") == "zh-CN"
    for heading in page.locator("h1, h2, h3, figcaption").all_text_contents():
        assert bool(re.search(r"[\u4e00-\u9fff]", heading)) == chinese, heading
    before_the_models = " ".join(page.locator("section:not(#models)").all_inner_texts())
    assert not re.search(r"champion|log odds|\bq\b", before_the_models)


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_no_label_is_cut_and_no_figure_needs_scrolling(page, width):
    resize(page, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(STICKS_OUT, ".bars > :not(.track), table:not(.matrix) td, .legend") == []
    matrix = page.locator(".matrix").first
    assert matrix.locator("thead").bounding_box()["height"] < 60
    assert matrix.locator("tbody tr").first.bounding_box()["height"] < 100
    assert matrix.locator("td.right").first.bounding_box()["x"] < 0.6 * width


@pytest.mark.parametrize("paper", PAPERS)
def test_on_paper_every_column_fits_and_no_chart_is_split(page, paper):
    resize(page, LAPTOP)
    page.emulate_media(media="print", color_scheme="dark")
    page.set_viewport_size({"width": PAPERS[paper], "height": 1000})
    assert page.locator("#defects td").count() > 5
    assert page.evaluate(STICKS_OUT, "td, th, .main-svg, .legend") == []
    rules = page.locator("figure, tr").evaluate_all(
        "all => all.map(each => getComputedStyle(each).breakInside)"
    )
    assert set(rules) == {"avoid"}
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 36, 48)"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_stands_out_in_either_theme(page, theme):
    def luminance(selector, part):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{part}")
        channels = np.array(re.findall(r"\d+", colour)[:3], float) / 255
        return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    page.emulate_media(color_scheme=theme)
    ground = luminance("section", "backgroundColor")
    assert (ground < 0.5) == (theme == "dark")
    for text in (("td", "color"), (".quiet", "color"), ("a", "color"), (".ytick text", "fill")):
        darker, lighter = sorted((luminance(*text), ground))
        assert lighter / darker >= 4.5
