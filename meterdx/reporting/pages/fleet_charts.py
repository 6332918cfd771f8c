"""The report's figures on the fleet: life curves, and failures by month."""

from meterdx.fleet.results import Outlook
from meterdx.reporting.pages.charts import COLOURS, Figure, as_text, figure
from meterdx.wording import translator

# A curve's last stretch rests on few meters, and would set the scale for the rest.
FEWEST_AT_RISK = 0.01


def figures(outlook: Outlook, language: str) -> dict[str, Figure]:
    return {"life": _life(outlook, language), "months": _months(outlook, language)}


def _life(outlook: Outlook, language: str) -> Figure:
    _, life = translator(language), outlook.life
    least = FEWEST_AT_RISK * max(life.at_risk)
    stop = 1 + max(at for at, meters in enumerate(life.at_risk) if meters >= least)
    names = sorted(life.failed, key=lambda name: -life.failed[name][-1])[: len(COLOURS)]
    traces = [
        {"name": shown, "mode": "lines", "x": life.years[:stop], "y": life.failed[name][:stop]}
        for name, shown in zip(names, as_text(names), strict=True)
    ]
    return figure(
        _("The share of meters that each fault type has claimed, by age"),
        traces,
        xaxis={"title": {"text": _("years in service")}},
        yaxis={"tickformat": ".1~%", "rangemode": "tozero"},
    )


def _months(outlook: Outlook, language: str) -> Figure:
    _, ahead = translator(language), outlook.ahead
    bars = {
        "array": [due.upper - due.expected for due in ahead],
        "arrayminus": [due.expected - due.lower for due in ahead],
        "thickness": 1,
        "width": 2,
    }
    traces: list[Figure] = [
        {"name": _("failures"), "x": list(outlook.past), "y": list(outlook.past.values())},
        {
            "name": _("forecast, with 95% intervals"),
            "x": [due.name for due in ahead],
            "y": [due.expected for due in ahead],
            "error_y": bars,
        },
    ]
    return figure(
        _("Failures by month"),
        [trace | {"mode": "lines+markers"} for trace in traces],
        xaxis={"type": "category", "nticks": 7},
        yaxis={"rangemode": "tozero"},
    )
