import io
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from meterdx.wording import translator
from tests.web.rig import MARKUP, tickets

WIDTHS = {"en": 1280, "zh": 390}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.long
@pytest.mark.parametrize("language", WIDTHS)
def test_a_dispatcher_searches_uploads_and_tries_the_endpoint(
    browser, client, config, tmp_path, language
):
    config.write_text(f'language = "{language}"')
    _, width, url = translator(language), WIDTHS[language], str(client.base_url)
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message))

    def follow(title):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.locator("nav").first.get_by_role("link", name=title, exact=True).click()

    page.goto(url)
    follow(_("Work list"))
    page.get_by_role("searchbox").fill("T401")
    page.get_by_role("button", name=_("Search")).click()
    page.wait_for_url("**q=T401*")
    expect(page.locator("tbody tr")).to_contain_text([MARKUP])

    follow(_("Diagnose a file"))
    export = tickets(7, first=400)
    export.write_csv(tmp_path / "今天.csv")
    page.locator("[type=file]").set_input_files(tmp_path / "今天.csv")
    with page.expect_download() as download:
        page.get_by_role("button", name=_("Get the list for Excel")).click()
    assert download.value.suggested_filename == "今天-work-list.xlsx"
    sheet = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active
    assert [row[1] for row in sheet.values][1:] == export["ticket_number"].to_list()
    page.get_by_role("button", name=_("Show it here")).click()
    page.wait_for_selector("tbody tr")
    expect(page.locator("tbody tr")).to_contain_text(export["ticket_number"].to_list())

    follow(_("For programs"))
    page.get_by_role("button", name=_("Try it")).click()
    expect(page.locator("#answer")).to_contain_text('"diagnosis"', timeout=120_000)
    follow(_("Earlier reports"))
    assert not errors
    assert all(each.startswith(url) for each in requests)
