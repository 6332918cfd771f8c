"""Plotly figures, as the plain dictionaries that plotly.js reads."""

import html
import itertools
from collections.abc import Iterable
from typing import Any

from meterdx.diagnosis.queue import Week
from meterdx.scoring.metrics import Scores
from meterdx.wording import N_, translator

Figure = dict[str, Any]

CLEAR = "rgba(0,0,0,0)"
# Each can be told from a white page and from a dark one.
COLOURS = [
    "#3b82e6", "#e8873a", "#2a9d78", "#d1528a", "#8f72e0", "#a37f42", "#17a2b8", "#7f8a99",
    "#a3a11c",
]  # fmt: skip
LINES = [{"color": colour, "dash": dash} for dash in ("solid", "dash") for colour in COLOURS]
CURVES = {
    "loss": N_("Training loss"),
    "validation_loss": N_("Validation loss"),
    "accuracy": N_("Training accuracy"),
    "validation_accuracy": N_("Validation accuracy"),
}


def as_text(labels: Iterable[str]) -> list[str]:
    """Plotly reads tags in labels, links included."""
    return [html.escape(label, quote=False) for label in labels]


def figure(title: str, traces: list[Figure], height: int = 250, **axes: Figure) -> Figure:
    """The page writes the legend itself, since Plotly's cuts long names and squeezes the plot."""
    axis = {"automargin": True, "zeroline": False, "fixedrange": True}
    lines = itertools.cycle(LINES)
    drawn = [trace | {"line": next(lines) | trace.get("line", {})} for trace in traces]
    for trace in drawn:
        trace["marker"] = {"color": trace["line"]["color"]} | trace.get("marker", {})
    layout = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "inherit", "size": 12},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "showlegend": False,
        **{name: axis | axes.get(name, {}) for name in ("xaxis", "yaxis")},
    }
    legend = [{"name": html.unescape(trace["name"]), **trace["line"]} for trace in drawn]
    return {"title": title, "data": drawn, "layout": layout, "legend": legend}


def curves(by_model: dict[str, dict[str, list[float]]], language: str) -> list[Figure]:
    """Models take different numbers of steps, so each curve is stretched over its own training."""
    _ = translator(language)
    # A model keeps its line from chart to chart.
    lines = dict(zip(filter(by_model.get, by_model), itertools.cycle(LINES)))
    across = {"title": {"text": _("share of its training")}, "tickformat": ".0%"}
    figures = []
    for key, title in CURVES.items():
        traces = [
            {"name": name, "mode": "lines", "line": line}
            | {"y": y, "x": [(at + 1) / len(y) for at in range(len(y))]}
            for name, line in lines.items()
            if (y := by_model[name].get(key))
        ]
        figures.append(figure(_(title), traces, xaxis=across))
    return figures


def calibration(scores: Scores, language: str) -> Figure:
    _ = translator(language)
    bins, most = scores.reliability, max(scores.reliability["rows"])
    traces: list[Figure] = [
        {
            "name": _("test faults"),
            "mode": "markers",
            "x": bins["stated"],
            "y": bins["observed"],
            "text": [f"n = {rows:,.0f}" for rows in bins["rows"]],
            "marker": {"size": [5 + 17 * (rows / most) ** 0.5 for rows in bins["rows"]]},
        },
        {"name": _("perfect"), "mode": "lines", "x": [0, 1], "y": [0, 1], "line": {"dash": "dot"}},
    ]
    return figure(
        _("Is it right as often as it says?"),
        traces,
        xaxis={"title": {"text": _("stated probability")}, "tickformat": ".0%"},
        yaxis={"title": {"text": _("share right")}, "tickformat": ".0%"},
    )


def track_record(weeks: list[Week], language: str) -> Figure:
    _ = translator(language)
    series = {
        _("diagnosed right"): [week.accuracy for week in weeks],
        _("the model expected"): [week.stated for week in weeks],
        _("among the candidates"): [week.coverage for week in weeks],
    }
    mondays = [week.week for week in weeks]
    return figure(
        _("Confirmed diagnoses, by the week in which they were given"),
        [{"name": name, "x": mondays, "y": shares} for name, shares in series.items()],
        xaxis={"type": "category", "nticks": 5},
        yaxis={"tickformat": ".0%", "range": [0, 1.03]},
    )
