"""The settings that an unknown export probably needs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import giveaways
from meterdx.exports.files import display_name, read_bytes, read_every_table, refusing
from meterdx.exports.headers import assign, listed_headers, looks_like_a_record, recognised
from meterdx.exports.labels import means_open
from meterdx.exports.survey import REPORTED, Column, guess_roles, names_the_answer, survey
from meterdx.exports.table import Table
from meterdx.exports.values import fold
from meterdx.schema import ATTRIBUTES, FAULT_DATE, FAULT_TYPE
from meterdx.settings import Settings

# Words in headers.
PERSONAL = (
    "addr|street|phone|mobile|tel$|e ?mail|contact|account|lat$|latitude|lon$|lng$|longitude"
    "|(?:customer|client|user|owner|tenant|first|last|full|sur) ?(?:name|no$|number|id$)"
    "|^(?:name|customer|client|owner)$"
    "|地址|住址|电话|手机|联系|姓名|户名|户号|(?:用户|客户)(?:名称|编号)|经度|纬度"
)
AFTERWARDS = (
    "action|repair|remed|solution|resol|fix(?:ed)?$|replac|parts? used|cost|clos[eu]"
    "|down ?time|dispos|lab$|lab |work done|(?:ticket|order|case) stat|^status$"
    "|处理|处置|措施|维修|修复|更换|费用|检测|检定|分拣|工单状态"
)
MEASURED = (
    "volt|current|amp|kwh?|power|load|temp|humid|age$|size|diam|length|pressure|count|reading|rat"
    "|电压|电流|功率|电量|温度|湿度|次数|容量|示数|误差"
)
CODED = (
    "code|[a-z]*id$|no$|nr$|number$|type|zip|post|version|firmware|model|编号|码|号$|类型|版本|型号"
)
# Fewer confirmed rows show nothing about a column.
MIN_ROWS = 40
# Whole numbers with so few values are more often codes than quantities.
MAX_NUMBERED_LEVELS = 30
KINDS = ("categorical", "numeric", "text", "keep")


@dataclass(frozen=True)
class Proposal:
    sheet: str | None
    # Each role's header, and the roles that were guessed and not recognised.
    roles: dict[str, str]
    guessed: list[str]
    # The headers under each of `KINDS`.
    kinds: dict[str, list[str]]
    # Headers with the reason: those that give the answer away, and those of no use.
    giveaways: dict[str, str]
    unused: dict[str, str]


def propose(path: Path, settings: Settings) -> Proposal:
    """`settings` may already name roles, or an encoding."""
    with refusing(display_name(path.name)):
        table, columns, roles = _choose_sheet(
            read_every_table(read_bytes(path), settings), settings
        )
        if table.cells.is_empty():
            raise InputError("it has a header but no rows.")
        if looks_like_a_record(table.header) and not recognised(table.header, settings.columns):
            raise InputError("it seems to have no header row. Add one that names the columns.")
        given = [role for role in (FAULT_DATE, FAULT_TYPE) if getattr(settings.columns, role)]
        known = assign(table, settings.columns, given, {})
        for role in (FAULT_DATE, FAULT_TYPE):
            if role not in roles:
                option = "--" + role.replace("_", "-")
                raise InputError(
                    f"no column looks like the {role.replace('_', ' ')}. {listed_headers(table)} "
                    f"If one is, name it with {option}."
                )
    types = fold(roles[FAULT_TYPE].values)
    types = types.set(means_open(types, settings.fault_types), None)
    role_of = {column: role for role, column in roles.items()}
    repeats = Counter(table.header)
    kinds: dict[str, list[str]] = {kind: [] for kind in KINDS}
    leaks, unused = {}, {}
    for at, column in enumerate(columns):
        part, header = role_of.get(column), column.header
        if not header or (part and part not in ATTRIBUTES):
            continue
        kind = "categorical" if part else _kind_of(column)
        if repeats[header] > 1 or header.startswith(("_", "^", "*")):
            unused[header] = "rename it to use it"
        elif str(at) in table.unreadable:
            unused[header] = "its values cannot be read"
        elif kind not in KINDS:
            unused[header] = kind
        elif kind != "keep" and (sign := _gives_away(column, kind, types, known=bool(part))):
            leaks[header] = sign
        else:
            kinds[kind].append(header)
    roles = {role: each for role, each in roles.items() if each.header not in leaks | unused}
    return Proposal(
        sheet=table.sheet,
        roles={role: column.header for role, column in roles.items()},
        guessed=[
            role for role in roles if role not in known or columns[known[role]] != roles[role]
        ],
        kinds=kinds,
        giveaways=leaks,
        unused=unused,
    )


def _choose_sheet(
    tables: list[Table], settings: Settings
) -> tuple[Table, list[Column], dict[str, Column]]:
    found = []
    for table in tables:
        columns = survey(table)
        found.append((table, columns, guess_roles(table, columns, settings.columns)))

    def merit(table: Table, roles: dict[str, Column]) -> tuple[bool, bool, int]:
        labelled = FAULT_TYPE in roles and names_the_answer(roles[FAULT_TYPE]) > 0
        return FAULT_DATE in roles, labelled, table.cells.height

    return max(found, key=lambda each: merit(each[0], each[2]))


def _kind_of(column: Column) -> str:
    """One of `KINDS`, or why the column has none."""
    if not column.distinct:
        return "it is empty"
    if column.says(PERSONAL) and not column.says(f"{REPORTED}|type|class|类型|类别"):
        return "keep"
    if column.share(r"^(?:\S+@\S+\.\w+|1[3-9]\d{9}|\+\d[\d -]{8,})$") > 0.5:
        return "keep"
    if column.typical_date:
        return "it is a date that plays no role"
    if column.is_prose:
        return "text"
    if column.distinct == 1 and not column.values.has_nulls() and len(column.values) >= MIN_ROWS:
        return "it has one value"
    if column.counts_rows:
        return "it counts the rows"
    if column.numbers is not None and not column.says(CODED) and not column.share(r"^0\d|^\d{9}"):
        measured = column.says(MEASURED) or column.share(r"[.,]\d*[1-9]")
        if measured or (column.distinct > MAX_NUMBERED_LEVELS and column.variety < 0.95):
            return "numeric"
    if column.variety > 0.7 and column.distinct >= MIN_ROWS:
        return "nearly every row has its own value"
    return "categorical"


def _gives_away(column: Column, kind: str, types: pl.Series, *, known: bool) -> str | None:
    """Why the column seems to be filled in once the fault type is known."""
    if blank := giveaways.blank_until_confirmed(column.values, types):
        return f"it is blank in {blank[0]:.0%} of open faults, {blank[1]:.0%} of confirmed"
    sign = None
    if types.count() >= MIN_ROWS:
        sign = _follows_the_type(column, kind, types)
    if not sign and not known and (names_the_answer(column) >= 2 or column.says(AFTERWARDS)):
        return "its name suggests that it is written after the diagnosis"
    return sign


def _follows_the_type(column: Column, kind: str, types: pl.Series) -> str | None:
    numeric = column.numbers if kind == "numeric" else None
    values = (column.values if numeric is None else numeric).filter(types.is_not_null())
    types = types.drop_nulls()
    if numeric is None and giveaways.quotes_the_type(values, types):
        return "it quotes the fault type"
    if kind == "text":
        values = values.str.replace_all(r"\d+", "").str.head(40)
    alone = giveaways.predicts_alone(values, types)
    # What a caller or the meter reported may rightly tell much, but not everything.
    reported = column.says(REPORTED) and not column.says(AFTERWARDS)
    if alone and (alone >= 0.98 or not reported):
        return f"alone it gives the fault type of {alone:.0%} of records"
    if reported:
        return None
    if giveaways.details_one_type(values, types):
        return "whether it is blank marks one fault type"
    if (giveaways.predicts_alone(types, values.cast(pl.String).fill_null("")) or 0) >= 0.99:
        return "it follows from the fault type"
    return None
