"""Writes a simulated fleet as the benchmarks take it: history.csv, future.csv and meterdx.toml."""

from pathlib import Path

from meterdx.simulation.simulator import Fleet, Simulation, simulate

FUTURE_SHARE = 0.2


def write_fleet(folder: Path, rows: int, seed: int, fleet: Fleet | None = None) -> Simulation:
    """`rows` is the size of the history. The future is the newest fifth of the whole."""
    simulation = simulate(round(rows / (1 - FUTURE_SHARE)), seed, fleet)
    folder.mkdir(parents=True, exist_ok=True)
    simulation.export[:rows].write_csv(folder / "history.csv")
    simulation.export[rows:].write_csv(folder / "future.csv")
    (folder / "meterdx.toml").write_text("")
    return simulation
