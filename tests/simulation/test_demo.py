from meterdx.history import History
from meterdx.settings import load_settings
from meterdx.simulation.demo import prepare_demo
from meterdx.simulation.simulator import simulate
from meterdx.stages.fleet import take_register
from meterdx.stages.ingest import ingest
from meterdx.workspace import Workspace


def test_the_demo_has_tickets_delays_and_a_register_even_over_one_without_them(tmp_path):
    plain = Workspace.create(tmp_path / '演示 "1"', demo=True)
    simulate(1500).export.write_csv(plain.simulated_export)
    ingest(plain, load_settings(), [plain.simulated_export], False)

    workspace, config = prepare_demo(plain.root, 1500, 0)
    settings = load_settings(config)
    ingest(workspace, settings, [workspace.simulated_export], False)
    records = History(workspace, settings).records()
    assert 1480 < records.height <= 1500
    for name in ("ticket_number", "symptom", "address", "confirmed_date"):
        assert records[name].count() > 1200
    assert take_register(workspace, settings, None).edition.in_service > records.height
