import json

import polars as pl
import pytest
from typer.testing import CliRunner

from meterdx.errors import InputError
from meterdx_cli.main import app


@pytest.fixture
def run(fleet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thin = fleet.export.select("asset_number", "fault_date", fault_type=pl.lit("failure"))
    thin.write_parquet("faults.parquet")
    fleet.register.rename({"power_supply_unit": "district"}).write_parquet("register.parquet")

    def running(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return running


FILES = "faults.parquet --register register.parquet"


def test_rates_and_forecast_need_only_two_files(run, fleet, tmp_path):
    told = json.loads(run(f"rates {FILES} --by batch -o rates.csv --meters alerts --json"))
    table = pl.read_csv("rates.csv")
    assert {"meter_years", "failures", "rate", "lower", "upper", "ratio"} <= {*table.columns}
    assert {*table.filter("alert")["batch"]} == {*fleet.planted["batch"]}
    assert told["matched"] == fleet.export.height
    assert all((tmp_path / alert["file"]).exists() for alert in told["alerts"])

    shown = run(f"forecast {FILES} --as-of 2025-06-30 --months 2 --by district,month -o due.csv")
    assert "from 2025-07-01 to 2025-08-31" in shown
    assert pl.read_csv("due.csv")["month"].to_list() == ["2025-07", "2025-08"] * 6
    assert not (tmp_path / "artifacts").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rates faults.parquet -o out.csv", "--register"),
        ("rates --register register.parquet -o out.csv", "holds no faults"),
        (f"rates {FILES} --by colour -o out.csv", "no such attribute. It has: manufacturer, batch"),
        (f"rates {FILES} -o register.parquet", "one of the"),
        (f"forecast {FILES} --as-of 1/2/2025 -o out.csv", "such as 2025-12-31"),
        (f"forecast {FILES} --as-of 2001-01-01 -o out.csv", "No fault was known by 2001-01-01"),
    ],
)
def test_a_mistake_is_named(run, line, cause):
    with pytest.raises(InputError, match=cause):
        run(line)
