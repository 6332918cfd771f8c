"""A backtest's table and page."""

from pathlib import Path

from meterdx.reporting.pages import charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.run import Summary
from meterdx.settings import Settings
from meterdx.wording import translator


def table(summary: Summary, language: str = "en") -> tuple[list[str], list[list[str]]]:
    _ = translator(language)

    def row(title: str, scores: Summary) -> list[str]:
        shares = (f"{scores[name]:.1%}" for name in ("accuracy", "baseline_accuracy", "coverage"))
        others = (scores[name] for name in ("macro_f1", "log_loss", "baseline_log_loss"))
        figures = ("" if each is None else f"{each:.3f}" for each in others)
        return [title, f"{scores['rows']:,}", *shares, *figures]

    header = [_("from"), _("faults"), _("right"), _("guessing"), _("among the candidates")]
    header += [_("macro-F1"), _("log loss"), _("guessing")]
    rows = [row(period["first"], period) for period in summary["periods"]]
    return header, [*rows, row(_("all periods"), summary)]


def write(path: Path, summary: Summary, settings: Settings) -> None:
    _ = translator(settings.language)
    days = [period["first"] for period in summary["periods"]]

    def lines(title: str, names: dict[str, str], **yaxis: str) -> charts.Figure:
        traces = [
            {"name": name, "x": days, "y": [period[key] for period in summary["periods"]]}
            for key, name in names.items()
        ]
        return charts.figure(title, traces, yaxis=yaxis)

    right = {"accuracy": _("right"), "baseline_accuracy": _("guessing")}
    figures = [
        lines(_("Diagnoses"), right | {"coverage": _("among the candidates")}, tickformat=".0%"),
        lines(
            _("Log loss (lower is better)"),
            {"log_loss": "meterdx", "baseline_log_loss": _("guessing")},
        ),
    ]
    own = table(summary, settings.language)
    values = {"summary": summary, "table": own, "figures": figures, "settings": settings}
    write_page(path, "backtest.html", settings.language, **values)
