"""The leaderboard as text, the same in the terminal, the dashboard and the report."""

from meterdx.runs.results import Entry, Evaluation
from meterdx.runs.run import Summary
from meterdx.system.storage import plain
from meterdx.wording import N_, translator, words

CAPTION = N_("Ranked on validation rows and scored on test rows. CPU is in percent of one core.")
COLUMNS = {
    "accuracy": (N_("accuracy"), "{:.3f}"),
    "macro_f1": (N_("macro-F1"), "{:.3f}"),
    "log_loss": (N_("log loss"), "{:.3f}"),
    "train_seconds": (N_("train s"), "{:,.1f}"),
    "cpu_percent": (N_("CPU %"), "{:.0f}"),
    "peak_rss_mb": (N_("peak MB"), "{:,.0f}"),
    "model_bytes": (N_("size kB"), "{:,.0f}"),
    "rows_per_second": (N_("rows/s"), "{:,.0f}"),
}


def in_full(entry: Entry, language: str = "en") -> Summary:
    """An entry with its scores and costs beside its other values."""
    own = plain(entry)
    flat: Summary = own.pop("scores") | own.pop("cost") | own
    return flat | {"status": "ok", "notes": [words(note, language) for note in entry.notes]}


def failed(model: str, cause: str) -> Summary:
    return {"model": model, "status": "failed", "notes": [cause], **dict.fromkeys(COLUMNS)}


def summaries(evaluation: Evaluation, language: str = "en") -> list[Summary]:
    """The rows that `train --json` prints."""
    board = [in_full(entry, language) for entry in evaluation.entries.values()]
    board += [failed(name, cause) for name, cause in evaluation.failures.items()]
    keys = ("model", "status", *COLUMNS, "resampling", "members", "notes")
    return [{key: entry.get(key) for key in keys} for entry in board]


def table(board: list[Summary], language: str = "en") -> tuple[list[str], list[list[str]]]:
    _ = translator(language)

    def cell(entry: Summary, key: str) -> str:
        if entry["status"] != "ok":
            return _("failed") if key == "accuracy" else ""
        return COLUMNS[key][1].format(entry[key] / 1000 if key == "model_bytes" else entry[key])

    header = [_("model"), *(_(title) for title, _form in COLUMNS.values())]
    return header, [[entry["model"], *(cell(entry, key) for key in COLUMNS)] for entry in board]


def notes(board: list[Summary]) -> list[str]:
    lines = [
        "blend: " + ", ".join(f"{weight:.0%} {name}" for name, weight in entry["members"].items())
        for entry in board
        if entry["model"] == "blend"
    ]
    return lines + [f"{entry['model']}: {note}" for entry in board for note in entry["notes"]]
