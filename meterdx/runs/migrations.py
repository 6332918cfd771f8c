"""Brings a workspace of an earlier format up to this one.

Each file is replaced whole and shows its own format, and the marker comes last. So a migration
that was killed is finished by the next.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from meterdx.errors import DamagedError
from meterdx.runs.card import card_path
from meterdx.runs.run import list_runs
from meterdx.system.storage import read_json, write_json
from meterdx.wording import notice
from meterdx.workspace import FORMAT, Workspace


def migrate(workspace: Workspace) -> None:
    if workspace.format == FORMAT:
        return
    from filelock import FileLock

    # Not the workspace's lock, which the caller may or may not hold.
    with FileLock(workspace.root / "migration.lock"):
        if workspace.format == FORMAT:
            return
        for run in list_runs(workspace):
            # A damaged model is reported when it is used, and must not keep the others back.
            with suppress(DamagedError, FileNotFoundError):
                if "blend" not in (card := read_json(card_path(run))):
                    write_json(card_path(run), _card_from_format_1(card))
        if workspace.releases.exists():
            releases = read_json(workspace.releases)
            for decision in releases["log"]:
                if isinstance(decision["reason"], str):
                    decision["reason"] = notice("as-written", text=decision["reason"])
            write_json(workspace.releases, releases)
        workspace.mark(demo=workspace.is_demo)


def _card_from_format_1(card: dict[str, Any]) -> dict[str, Any]:
    members, calibrations = {}, {}
    for name, member in card["members"].items():
        mixes, own = member["mixes"], member["calibration"]
        taught = {"mix": mixes["taught"], "present": mixes["present"], "least_evidence": -10.0}
        members[name] = {"view": member["view"], "taught": taught}
        real, recent = np.log(mixes["real"]), np.log(mixes["recent"])
        prior = real + own["recency"] * (recent - real)
        calibrations[name] = {"sharpness": own["sharpness"], "bias": prior + own["bias"]}
    blend = {
        "weights": {name: member["weight"] for name, member in card["members"].items()},
        "calibrations": calibrations,
        **{name: [0.0] * len(card["fault_types"]) for name in ("shift", "floor")},
    }
    return card | {"members": members, "blend": blend}
