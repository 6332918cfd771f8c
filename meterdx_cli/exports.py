"""`init` and `check`: looking at an export before it is used."""

import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from meterdx.errors import InputError
from meterdx_cli.terminal import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    JsonOption,
    WorkspaceOption,
    console,
    print_json,
)

if TYPE_CHECKING:
    import polars as pl

    from meterdx.exports import Export
    from meterdx.exports.proposal import Proposal

LINES_SHOWN = 10
PROBLEMS_LISTED = 1000


def init(
    export: Annotated[Path, typer.Argument(metavar="EXPORT", help="A typical export.")],
    fault_type: Annotated[
        str | None,
        typer.Option(metavar="HEADER", help="The fault type's column, if guessed wrong."),
    ] = None,
    fault_date: Annotated[
        str | None, typer.Option(metavar="HEADER", help="The fault date's column, likewise.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding, if it is in doubt.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: Annotated[
        Path, typer.Option("--config", metavar="FILE", help="Where to write the settings.")
    ] = Path("meterdx.toml"),
    as_json: JsonOption = False,
) -> None:
    """Write meterdx.toml for an export: its roles and features, and what to leave out."""
    from meterdx.exports import find_exports
    from meterdx.exports.draft import draft_settings
    from meterdx.exports.files import display_name
    from meterdx.exports.proposal import propose
    from meterdx.history import preview
    from meterdx.settings import Settings, load_settings
    from meterdx.workspace import Workspace

    if config.exists():
        raise InputError(f"{config} exists, and is left as it is. Move it, or give --config FILE.")
    path = max(find_exports([export]), key=lambda each: each.stat().st_size)
    roles = {"fault_type": fault_type, "fault_date": fault_date}
    given = Settings().changed({"columns": roles, "reading": {"encoding": encoding}})
    proposal = propose(path, given)
    text = draft_settings(proposal, display_name(path.name), given)
    with config.open("x", encoding="utf-8") as file:
        file.write(text)

    lines = [f"Wrote {config} for {path}.", *_explain(proposal)]
    if {"fault_type", "fault_date"} & set(proposal.guessed):
        lines.append("If a guess is wrong, delete the file and give --fault-type or --fault-date.")
    counts, problem = None, None
    try:
        counts = preview([path], load_settings(config), Workspace.open(workspace)).counts
        where = [] if config == Path("meterdx.toml") else ["--config", str(config)]
        command = shlex.join(["meterdx", "train", str(export), *where])
        lines += [f"It reads as {_counts(counts)}.", f"Look the settings over, then run: {command}"]
    except InputError as error:
        problem = str(error)
        lines.append(f"One thing is left for you to settle. {problem}")
    console(stderr=as_json).print("\n".join(lines))
    if as_json:
        print_json(
            {"config": str(config), **asdict(proposal), "counts": counts, "problem": problem}
        )


def _explain(proposal: Proposal) -> list[str]:
    lines = [
        f"  {role:<24} from '{header}'{' (a guess)' * (role in proposal.guessed)}"
        for role, header in proposal.roles.items()
    ]
    lines += [f"  {kind:<24} {', '.join(names)}" for kind, names in proposal.kinds.items() if names]
    for title, reasons in (
        ("Gives the answer away", proposal.giveaways),
        ("Not used", proposal.unused),
    ):
        lines += [f"  {title}: '{header}': {reason}" for header, reason in reasons.items()]
    return lines


def check(
    exports: Annotated[list[Path], typer.Argument(metavar="EXPORT...", help="Files or folders.")],
    records: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the accepted records here.")
    ] = None,
    rejected: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="List every rejected row here.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how exports would be read: columns, counts and rejected rows. Stores nothing."""
    from meterdx.exports import check_table_path, find_exports, kinds_of, write_table
    from meterdx.exports.values import on_distinct, tidy
    from meterdx.history import preview
    from meterdx.schema import FAULT_TYPE
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    settings = load_settings(config)
    paths = find_exports(exports)
    for out in filter(None, (records, rejected)):
        check_table_path(out, inputs=paths)
    if records and rejected and records.resolve() == rejected.resolve():
        raise InputError("--records and --rejected name the same file.")
    found = preview(paths, settings, Workspace.open(workspace))
    if records:
        accepted = found.accepted.collect()
        # In the form that is compared, so that a file which lost its zeros gives the same records.
        attributes = kinds_of(accepted.columns, settings.columns).categorical
        write_table(
            accepted.with_columns(on_distinct(accepted[name], tidy) for name in attributes), records
        )
    if rejected:
        write_table(found.rejected, rejected)

    tally = found.accepted.group_by(FAULT_TYPE).len().sort(FAULT_TYPE).collect()
    fault_types = dict(Counter(dict(tally.rows())).most_common())
    lines = [line for export in found.exports for line in _describe(export)]
    if len(paths) > 1:
        lines.append(f"Together: {_counts(found.counts)}")
    lines.append("Fault types:" if fault_types else "No record has a confirmed fault type.")
    lines += [f"  {count:>9,}  {name}" for name, count in fault_types.items()]
    lines += [f"Wrote {out}" for out in (records, rejected) if out]
    console(stderr=as_json).print("\n".join(lines))
    if as_json:
        files = [_summary(export) for export in found.exports]
        problems = _problems(found.rejected)
        print_json(
            found.counts | {"fault_types": fault_types, "files": files, "problems": problems}
        )


def _counts(counts: dict[str, int]) -> str:
    return (
        "{rows:,} rows: {accepted:,} accepted, {open:,} open, {duplicate:,} duplicate, "
        "{rejected:,} rejected"
    ).format(**counts)


def _describe(export: Export) -> list[str]:
    lines = [f"{export.name}: {_counts(export.counts)}"]
    lines += [f"  {name:<24} from '{header}'" for name, header in export.headers.items()]
    if export.ignored:
        lines.append(f"  Ignored: {', '.join(export.ignored)}")
    lines += [f"  {note}" for note in export.notes]
    for reason, count in export.reasons.items():
        numbers = export.rows["_line"].filter(export.rows["_reason"] == reason).head(LINES_SHOWN)
        more = ", ... (--rejected lists them all)" if count > LINES_SHOWN else ""
        lines.append(f"  {count:,} rejected as {reason}: line {', '.join(map(str, numbers))}{more}")
    return lines


def _summary(export: Export) -> dict[str, Any]:
    details = {"columns": export.headers, "ignored": export.ignored, "notes": export.notes}
    return {"file": export.name, **export.counts, "reasons": export.reasons, **details}


def _problems(rejected: pl.DataFrame) -> list[dict[str, Any]]:
    return rejected.head(PROBLEMS_LISTED).to_dicts()


COMMANDS = (init, check)
