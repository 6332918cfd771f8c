"""The dashboard and the readers' pages in a real browser, behind their two passwords."""

import shutil

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.flows.rig import PATIENCE, until

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]
expect.set_options(timeout=PATIENCE * 250)

OPERATOR, READER = ("ops", "pass word"), ("crew", "other:word")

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
    passwords = {"METERDX_SERVE__AUTH": OPERATOR, "METERDX_SERVE__READER_AUTH": READER}
    env = {name: ":".join(password) for name, password in passwords.items()}
    return shared_site.serve(env=env, auth=OPERATOR)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def open_as(browser, user=None):
    credentials = user and {"username": user[0], "password": user[1]}
    page = browser.new_page(viewport={"width": 1280, "height": 900}, http_credentials=credentials)
    page.set_default_timeout(PATIENCE * 250)
    return page


@pytest.fixture(scope="module")
def operator(serve, browser):
    page = open_as(browser, OPERATOR)
    page.answered = []
    page.on("response", lambda response: page.answered.append(response.url))
    page.goto(serve.url)
    page.locator("input[type=password]").fill(":".join(OPERATOR))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Deployments").first).to_be_visible()
    return page


@pytest.fixture(scope="module")
def run(serve, shared_site, operator):
    """Started from its form."""
    shutil.copy(shared_site.folder / "export.csv", shared_site.inbox)
    (shared_site.inbox / "bad.csv").write_text("nothing,of\nany,use\n")
    deployment = serve.api("/deployments/name/retrain/manual")
    operator.goto(f"{serve.url}/v2/deployments/deployment/{deployment['id']}/run")
    expect(operator.get_by_text("Retrain even if no record")).to_be_visible()
    operator.get_by_role("button", name="Submit").click()
    (run,) = until(serve.api.runs)
    operator.goto("about:blank")
    assert serve.api.end_of(run)["name"] == "NeedsAttention", serve.api.log(run)
    return run


def test_a_run_shows_its_tasks_and_artifacts_and_links_to_the_work_list(serve, run, operator):
    def open_artifact(key):
        artifact = next(each for each in serve.api.of(run, "artifacts") if each["key"] == key)
        operator.goto(f"{serve.url}/v2/artifacts/artifact/{artifact['id']}")

    operator.goto(f"{serve.url}/v2/runs/flow-run/{run['id']}")
    expect(operator.get_by_text("trained 00001, promoted", exact=True).first).to_be_visible()
    operator.get_by_role("tab", name="Task Runs").click()
    expect(operator.get_by_text("train linear").first).to_be_visible()
    open_artifact("screening")
    expect(operator.get_by_role("cell", name="<b>x</b> | *y*", exact=True)).to_be_visible()

    open_artifact("exports")
    refusal = operator.get_by_text("Cannot use bad.csv").first
    expect(refusal).to_be_visible()
    assert refusal.evaluate("text => text.scrollWidth <= text.parentElement.clientWidth")

    open_artifact("work-list")
    with operator.expect_download() as download:
        operator.get_by_role("link", name="Download work-list.xlsx").last.click()
    assert pl.read_excel(download.value.path(), infer_schema_length=0).height
    assert all(url.startswith((serve.url, "data:", "blob:")) for url in operator.answered)


def test_the_readers_password_opens_the_pages_and_nothing_else(serve, run, browser, shared_site):
    assert open_as(browser, READER).goto(serve.pages.rstrip("/")).status == 200
    ticket = pl.read_csv(shared_site.folder / "export.csv", infer_schema=False).head(1).to_dicts()
    with httpx.Client(base_url=serve.url, trust_env=False, timeout=PATIENCE) as client:
        assert len(client.post("/meterdx/diagnose", json=ticket, auth=READER).json()["rows"]) == 1
        for stranger in (None, ("crew", "guess")):
            assert client.get("/meterdx/work-list.xlsx", auth=stranger).status_code == 401
            assert client.post("/meterdx/diagnose", json=ticket, auth=stranger).status_code == 401
        for user in (None, READER):
            assert client.post("/api/flows/filter", auth=user).status_code == 401


def test_the_workspaces_commands_know_the_password_and_others_are_asked(serve, run, shared_site):
    assert shared_site.start("train", "--json").ends_with(0).json["unchanged"]
    elsewhere = shared_site.start("train", env={"PREFECT_API_URL": serve.api.url})
    assert "PREFECT_API_AUTH_STRING" in elsewhere.ends_with(2).said


def test_a_page_on_another_port_cannot_use_the_api(prefect_server, shared_site, browser):
    api, page = prefect_server["PREFECT_API_URL"], open_as(browser)
    page.goto(shared_site.webhook.url)
    assert page.evaluate(ATTEMPTS, api) == ["refused", "refused"]
    page.set_content(f'<form method="post" action="{api}/flows/filter"><button>')
    with page.expect_response(f"{api}/flows/filter") as posted:
        page.get_by_role("button").click()
    assert posted.value.status == 403
    assert httpx.get(f"{api}/flows/name/planted", trust_env=False).status_code == 404
