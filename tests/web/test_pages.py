import re
from dataclasses import replace

import pytest

from meterdx.web import upload
from tests.web.rig import MARKUP, tickets


def listed(client, **asked):
    return re.findall(r"<div>(T\d+)</div>", client.get("/work-list", params=asked).text)


def test_reports_come_with_a_menu_and_their_files(client, workspace):
    (run,) = workspace.runs.iterdir()
    study = workspace.root / "studies" / "backtest-1"
    study.mkdir(parents=True)
    (study / "report.html").write_text("<body>Periods")
    for index, link in (("/runs/", f"/runs/{run.name}/"), ("/studies/", "/studies/backtest-1/")):
        assert f'href="/meterdx{link}"' in client.get(index).text
        for path in ("/", link, link.rstrip("/")):
            assert 'href="/meterdx/upload"' in client.get(path).text
    for place in ("", f"/runs/{run.name}"):
        response = client.get(f"{place}/work-list.xlsx")
        assert response.content == (run / "work-list.xlsx").read_bytes()
        assert response.headers["content-disposition"] == 'attachment; filename="work-list.xlsx"'


@pytest.mark.parametrize(
    ("folder", "path"), [("latest/defects", "defects"), ("results", "results")]
)
def test_a_file_with_a_chinese_name_is_a_download(client, workspace, folder, path):
    (workspace.root / folder).mkdir(exist_ok=True)
    (workspace.root / folder / "批次 1.csv").write_text("a")
    response = client.get(f"/{path}/批次 1.csv")
    assert response.text == "a"
    assert response.headers["content-disposition"].endswith("%E6%89%B9%E6%AC%A1%201.csv")


def test_nothing_else_in_the_workspace_is_served(client, workspace):
    (run,) = workspace.runs.iterdir()
    (workspace.latest / "link.csv").symlink_to(workspace.root / "export-0.csv")
    (workspace.latest / ".draft.csv").touch()
    for path in (
        "/%2e%2e/export-0.csv",
        "/..%2fexport-0.csv",
        f"/%2f{workspace.root}/export-0.csv",
        "/runs/%2e%2e/export-0.csv",
        "/studies/%2e%2e/export-0.csv",
        "/results/%2e%2e/releases.json",
        f"/runs/{run.name}/records.parquet",
        f"/runs/{run.name}/run.json",
        "/link.csv",
        "/.draft.csv",
        "/a%00.csv",
        f"/{'a' * 300}.csv",
    ):
        assert client.get(path).status_code == 404, path


def test_the_work_list_can_be_searched_filtered_and_paged(client):
    assert listed(client) + listed(client, page=2) == [f"T{n}" for n in range(520, 400, -1)]
    assert listed(client, q="mill 号 t417") == ["T417"]
    assert listed(client, q=".*") == []
    by_type = [listed(client, diagnosis=name) for name in ("battery", "clock", "通信故障")]
    assert sum(map(len, by_type)) == 120
    assert listed(client, q="bring one") == by_type[0]


def test_users_text_stays_text(client):
    page = client.get("/work-list", params={"q": MARKUP}).text
    assert "T401" in page
    assert MARKUP not in page


def test_an_upload_comes_back_as_its_work_list(client):
    files = {"file": ("a.csv", tickets(3).write_csv().encode("utf-16"))}
    response = client.post("/upload", files=files, data={"format": "csv"})
    assert re.findall(r"^\d+,(T\d),", response.text, re.MULTILINE) == ["T1", "T2", "T3"]


@pytest.mark.long
def test_an_upload_that_cannot_be_used_gets_the_form_and_the_cause(client):
    lacking = tickets(3).drop("manufacturer").write_csv()
    response = client.post("/upload", files={"file": (f"../../{MARKUP}.csv", lacking)})
    assert response.status_code == 422
    assert re.search(r"Cannot use _img.*no column for manufacturer(?s:.*)<form", response.text)
    assert client.post("/upload", data={"format": "csv"}).status_code == 422


@pytest.mark.long
def test_an_upload_of_too_many_rows_is_refused_and_nothing_is_kept(client, workspace, monkeypatch):
    monkeypatch.setattr(upload, "LIMITS", replace(upload.LIMITS, tickets=2))
    response = client.post("/upload", files={"file": ("a.csv", tickets(3).write_csv())})
    assert response.status_code == 413
    assert "The limit is 2 tickets" in response.text
    assert not list(workspace.root.glob("diagnoses/new-*"))
