"""`train` with nothing new, where no dashboard is open."""

import polars as pl

from meterdx.system.storage import read_json, write_json
from tests.flows.rig import recorded


def test_only_work_and_trouble_start_a_server(site):
    def train():
        result = site.start("train", "--json").ends_with(0).json
        return result, len(recorded(site.workspace, "flow_run"))

    export = pl.read_csv(site.folder / "export.csv", infer_schema=False)
    export[:1900].write_csv(site.inbox / "faults.csv")
    first, _ = train()
    (site.workspace / "last-success.json").unlink()
    (site.workspace / "latest" / "report.html").unlink()

    again, runs = train()
    assert (again["run"], again["unchanged"], again["promoted"]) == (first["run"], True, False)
    assert runs == 1
    assert (site.workspace / "latest" / "report.html").exists()
    site.start("status").ends_with(0)

    export.write_csv(site.inbox / "faults.csv")
    grown, runs = train()
    assert grown["records"] > first["records"]
    assert runs == 2

    write_json(path := site.workspace / "releases.json", [read_json(path)])
    assert "releases.json" in site.start("train").ends_with(1).said
    assert site.webhook.events() == ["run-failed"]
