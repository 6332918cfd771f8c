"""A proposal as a settings file that explains itself."""

import re

import tomlkit

from meterdx.exports.proposal import Proposal
from meterdx.schema import ROLES
from meterdx.settings import Settings

MEANINGS = {
    "categorical": "Features with a set of values. Use only what is known before the diagnosis.",
    "numeric": "Features that are quantities.",
    "text": "Features made of words or lists of codes.",
    "keep": "Copied to the work list; never features.",
}
LABELS = """
[fault_types]
# open = ["awaiting parts"]   # besides the usual words for "not known yet"
# not_a_fault = ["meter ok"]  # besides the usual words for "no fault found"

[fault_types.names]
# "02" = "battery"            # several may lead to one name
"""


def draft_settings(proposal: Proposal, name: str, given: Settings) -> str:
    sheet = f", sheet {_quoted(proposal.sheet)}" if proposal.sheet else ""
    lines = [f"# Proposed by `meterdx init` for {_quoted(name)}{sheet}.", ""]
    chinese = any(re.search("[一-鿿]", header) for header in proposal.roles.values())
    language = "zh" if chinese else given.language
    lines += [f'language = "{language}"  # of the work list and the report: "en" or "zh"', ""]
    lines.append("[columns]")
    for role in (role for role in ROLES if role in proposal.roles):
        line = f"{role} = {_quoted(proposal.roles[role])}"
        if role in proposal.guessed:
            lines.append(f"{line}  # a guess")
        else:
            lines.append(line if getattr(given.columns, role) else f"# {line}  # recognised")
    for kind, headers in proposal.kinds.items():
        lines += ["", f"# {MEANINGS[kind]}", f"{kind} = [{', '.join(map(_quoted, headers))}]"]
    for title, reasons in (
        ("Left out because they give the answer away:", proposal.giveaways),
        ("Not used:", proposal.unused),
    ):
        if reasons:
            lines += ["", f"# {title}"]
            lines += [f"#   {_quoted(header)}: {reason}" for header, reason in reasons.items()]
    lines += ["", "[reading]", "# Needed only for a file that cannot show them."]
    examples = {"encoding": "gb18030", "date_order": "day-first", "decimal": "comma"}
    for key, example in examples.items():
        value = getattr(given.reading, key)
        lines.append(f"{key} = {_quoted(value)}" if value else f'# {key} = "{example}"')
    return "\n".join(lines) + "\n" + LABELS


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()
