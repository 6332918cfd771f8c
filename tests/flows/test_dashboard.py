"""The dashboard in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.flows.rig import PATIENCE, until

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]
expect.set_options(timeout=PATIENCE * 250)

# What a page on another local port can try. Each ends in "reached" only if it got an answer.
ATTEMPTS = """async (api) => {
    const body = new Blob(['{"name": "planted"}']);
    const reached = (request) => request.then(() => "reached", () => "refused");
    await reached(fetch(api + "/flows/", {method: "POST", mode: "no-cors", body}));
    const socket = new WebSocket(api.replace("http", "ws") + "/events/out", "prefect");
    const opened = new Promise((yes, no) => { socket.onopen = yes; socket.onerror = no; });
    return [await reached(opened), await reached(fetch(api + "/admin/settings"))];
}"""


@pytest.fixture(scope="module")
def serve(shared_site):
    return shared_site.serve()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport={"width": 1400, "height": 1000})
        browser.close()


def test_a_run_is_started_from_its_form_and_shows_tasks_and_artifacts(serve, shared_site, page):
    answered = []
    page.on("response", lambda response: answered.append(response.url))
    (shared_site.folder / "export.csv").rename(shared_site.inbox / "export.csv")
    deployment = serve.api("/deployments/name/retrain/manual")
    page.goto(f"{serve.url}/v2/deployments/deployment/{deployment['id']}/run")
    expect(page.get_by_text("Retrain even if no record")).to_be_visible()
    page.get_by_role("button", name="Submit").click()
    (run,) = until(serve.api.runs)
    assert serve.api.end_of(run)["type"] == "COMPLETED"

    page.goto(f"{serve.url}/v2/runs/flow-run/{run['id']}")
    page.get_by_role("tab", name="Task Runs").click()
    expect(page.get_by_text("train linear").first).to_be_visible()
    screening = next(a for a in serve.api.of(run, "artifacts") if a["key"] == "screening")
    page.goto(f"{serve.url}/v2/artifacts/artifact/{screening['id']}")
    expect(page.get_by_role("cell", name="<b>x</b> | *y*", exact=True)).to_be_visible()
    assert all(url.startswith((serve.url, "data:", "blob:")) for url in answered)


def test_a_page_on_another_port_cannot_use_the_api(serve, shared_site, page):
    page.goto(shared_site.webhook.url)
    assert page.evaluate(ATTEMPTS, serve.api.url) == ["refused", "refused"]
    page.set_content(f'<form method="post" action="{serve.api.url}/flows/filter"><button>')
    with page.expect_response(f"{serve.api.url}/flows/filter") as posted:
        page.get_by_role("button").click()
    assert posted.value.status == 403
    assert "planted" not in [flow["name"] for flow in serve.api("/flows/filter", {})]
