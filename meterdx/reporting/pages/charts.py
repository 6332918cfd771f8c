"""Plotly figures, as the plain dictionaries that plotly.js reads."""

import html
import itertools
from collections.abc import Iterable
from typing import Any

from meterdx.runs.run import Summary

Figure = dict[str, Any]

CLEAR = "rgba(0,0,0,0)"
COLOURS = [
    "#3b82e6",
    "#e8873a",
    "#2a9d78",
    "#c2457a",
    "#7a5bd0",
    "#8a6d3b",
    "#17a2b8",
    "#6b7685",
    "#b5b31f",
]
TITLES = {
    "macro_f1": "Macro-F1 (higher is better)",
    "log_loss": "Log loss (lower is better)",
    "train_seconds": "Training time, s",
}
CURVES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "accuracy": "Training accuracy",
    "validation_accuracy": "Validation accuracy",
}


def as_text(labels: Iterable[str]) -> list[str]:
    """Plotly reads tags in labels, links included."""
    return [html.escape(label, quote=False) for label in labels]


def figure(title: str, traces: list[Figure], height: int = 300, **axes: Figure) -> Figure:
    axis = {"automargin": True, "zeroline": False, "fixedrange": True}
    legend = len(traces) > 1
    layout = {
        "height": height + legend * 20 * (1 + len(traces) // 3),
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "colorway": COLOURS,
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        **{name: axis | axes.get(name, {}) for name in ("xaxis", "yaxis")},
    }
    return {"title": title, "data": traces, "layout": layout}


def _by_label(title: str, traces: list[Figure]) -> Figure:
    """One row per label, top to bottom."""
    rows = sum(len(trace["y"]) for trace in traces)
    labels = {"type": "category", "autorange": "reversed", "ticksuffix": " "}
    return figure(title, traces, 70 + 22 * rows, yaxis=labels)


def bars(title: str, labels: Iterable[str], series: dict[str, Any], digits: int = 0) -> Figure:
    y = as_text(labels)
    style = {
        "type": "bar",
        "orientation": "h",
        "texttemplate": f"%{{x:,.{digits}f}}",
        "textangle": 0,
    }
    traces = [{**style, "name": name, "y": y, "x": list(values)} for name, values in series.items()]
    return _by_label(title, traces)


def intervals(board: list[Summary], score: str) -> Figure:
    trace = {
        "mode": "markers",
        "marker": {"size": 9},
        "y": [entry["model"] for entry in board],
        "x": [entry[score] for entry in board],
        "error_x": {
            "array": [entry["intervals"][score][1] - entry[score] for entry in board],
            "arrayminus": [entry[score] - entry["intervals"][score][0] for entry in board],
        },
    }
    return _by_label(f"{TITLES[score]}, with 95% intervals", [trace])


def study_bars(rows: list[Summary], measure: str) -> Figure:
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": variant,
            "y": [row["model"] for row in own],
            "x": [row[f"{measure}_mean"] for row in own],
            "error_x": {"array": [row[f"{measure}_sd"] or 0 for row in own], "thickness": 1},
        }
        for variant in dict.fromkeys(row["variant"] for row in rows)
        for own in [[row for row in rows if row["variant"] == variant]]
    ]
    return _by_label(TITLES[measure], traces)


def curves(entries: dict[str, Summary], key: str) -> Figure:
    """Models take different numbers of steps, so each curve is stretched over its own training."""
    traces = [
        {"name": name, "mode": "lines", "y": y, "x": [(at + 1) / len(y) for at in range(len(y))]}
        | {"line": {"color": colour}}
        for (name, entry), colour in zip(entries.items(), itertools.cycle(COLOURS))
        if (y := (entry["curves"] or {}).get(key))
    ]
    across = {"title": {"text": "share of its training"}, "tickformat": ".0%"}
    drawn = figure(CURVES[key], traces, xaxis=across)
    drawn["layout"]["showlegend"] = True
    return drawn


def calibration(reliability: Summary) -> Figure:
    most = max(reliability["rows"])
    traces: list[Figure] = [
        {
            "name": "test rows",
            "mode": "markers",
            "x": reliability["stated"],
            "y": reliability["observed"],
            "text": [f"{rows:,} rows" for rows in reliability["rows"]],
            "marker": {"size": [5 + 17 * (rows / most) ** 0.5 for rows in reliability["rows"]]},
        },
        {"name": "perfect", "mode": "lines", "x": [0, 1], "y": [0, 1], "line": {"dash": "dot"}},
    ]
    return figure(
        "When it says 70%, is it right 70% of the time?",
        traces,
        xaxis={"title": {"text": "stated probability"}, "tickformat": ".0%"},
        yaxis={"title": {"text": "share right"}, "tickformat": ".0%"},
    )


def track_record(weeks: list[Summary]) -> Figure:
    names = {"accuracy": "right", "stated": "expected", "coverage": "among the candidates"}
    traces = [
        {"name": name, "x": [week["week"] for week in weeks], "y": [week[key] for week in weeks]}
        for key, name in names.items()
    ]
    return figure(
        "Diagnoses that were later confirmed, by the week in which they were given",
        traces,
        xaxis={"type": "category"},
        yaxis={"tickformat": ".0%", "range": [0, 1.03]},
    )
