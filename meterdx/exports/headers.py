"""Which row is the header, and which header plays which role."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.dates import DATE_LIKE
from meterdx.exports.table import Table
from meterdx.schema import (
    ASSET,
    ATTRIBUTES,
    CONFIRMED_DATE,
    FAULT_DATE,
    FAULT_TYPE,
    OPERATION_DATE,
    ROLES,
    TICKET,
    Kinds,
)
from meterdx.settings import Columns

# Best first, after the canonical name. DETECT_DATE is absent on purpose: it is the day a meter
# was verified before installation. So are bare words such as "status" and "type", which may be
# the work order's and so give away the answer.
ALIASES = {
    ASSET: "asset_no asset_num asset_id equip_id equipment_id meter_number meter_no meter_id "
    "serial_number serial_no "
    "资产编号 资产号 电能表资产编号 电能表编号 电表编号 设备编号 表号",
    TICKET: "ticket_no ticket_num ticket_id ticket work_order_number work_order_no work_order_id "
    "work_order wo_number wo_no wo_id fault_number fault_no incident_number incident_id "
    "case_number case_id 工单编号 工单号 故障工单编号 故障工单号 故障单号 故障单编号 报修单号",
    "equipment_type": "sort_code equip_type device_type meter_type 设备类型 设备类别 电能表类型",
    "equipment_status": "equip_status device_status meter_status 设备状态 电能表状态",
    "equipment_specification": "spec_code equipment_spec meter_specification "
    "设备规格 规格型号 规格",
    "communication_mode": "comm_mode communication_method 通讯方式 通信方式",
    "manufacturer": "manufacturer_code manufacturer_name supplier vendor "
    "生产厂家 制造单位 制造厂家 生产厂商 制造商 厂家 供应商",
    "power_supply_unit": "org_no org_name supply_unit 供电单位 供电单位编号 供电单位名称",
    "fault_source": "failure_source 故障来源",
    "batch": "arrive_batch_no batch_no batch_number delivery_batch 到货批次号 到货批次 批次号 批次",
    OPERATION_DATE: "inst_date install_date installation_date date_installed in_service_date "
    "commissioning_date operation_time 投运日期 投运时间 安装日期 安装时间",
    FAULT_DATE: "failure_date date_of_fault date_of_failure fault_time failure_time "
    "故障日期 故障时间 故障发生日期 故障发生时间",
    CONFIRMED_DATE: "confirm_date confirmation_date date_confirmed confirmed_at confirmed_on "
    "confirmed_time confirm_time diagnosis_date lab_date "
    "确认日期 确认时间 故障确认日期 故障确认时间 鉴定日期 鉴定时间 诊断日期",
    FAULT_TYPE: "failure_type type_of_fault fault_category 故障类型 故障类别 故障分类",
}


class LackingError(InputError):
    """A column that is needed is not there."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


def key(header: str) -> str:
    """A header without its case, spacing and punctuation."""
    folded = unicodedata.normalize("NFKC", header).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


KEYS = {role: [key(name) for name in (role, *ALIASES[role].split())] for role in ROLES}
ROLE_OF = {name: role for role, names in KEYS.items() for name in names}


Kind = Literal["identifier", "date", "label", "categorical", "numeric", "text", "kept"]
ROLE_KINDS: dict[str, Kind] = {
    ASSET: "identifier",
    TICKET: "identifier",
    **dict.fromkeys(ATTRIBUTES, "categorical"),
    OPERATION_DATE: "date",
    FAULT_DATE: "date",
    CONFIRMED_DATE: "date",
    FAULT_TYPE: "label",
}


@dataclass(frozen=True)
class Wanted:
    """A record column. `header` is set if the settings insist on one."""

    name: str
    keys: tuple[str, ...]
    kind: Kind
    header: str | None = None
    named: bool = False

    @property
    def numeric(self) -> bool:
        return self.kind == "numeric"

    @property
    def dtype(self) -> type[pl.DataType]:
        return pl.Float64 if self.numeric else pl.Date if self.kind == "date" else pl.String

    @property
    def respelled(self) -> bool:
        """Whether spellings that fold alike are one value. Any other text stays as written."""
        return self.kind in ("categorical", "label")

    @property
    def dispensable(self) -> bool:
        """Whether trouble with this column costs only the column, and not the export."""
        return self.name in (TICKET, CONFIRMED_DATE) and not self.named


@cache
def wanted_columns(columns: Columns) -> tuple[Wanted, ...]:
    """The record's columns under these settings, in their order."""
    given = {role: header for role in ROLES if (header := getattr(columns, role))}
    role_of = {name: role for name, role in ROLE_OF.items() if role not in given}
    role_of |= {key(role): role for role in ROLES}
    role_of |= {key(header): role for role, header in given.items()}

    def role_column(role: str) -> Wanted:
        if role in given:
            return Wanted(role, (key(given[role]),), ROLE_KINDS[role], given[role], named=True)
        return Wanted(role, tuple(KEYS[role]), ROLE_KINDS[role])

    declared: dict[Kind, tuple[str, ...]] = {
        "categorical": columns.categorical or (),
        "numeric": columns.numeric,
        "text": columns.text,
        "kept": columns.keep,
    }
    own: dict[str, Wanted] = {}
    for kind, name in ((kind, name) for kind, names in declared.items() for name in names):
        role = role_of.get(key(name))
        if role == FAULT_TYPE:
            raise InputError(
                f"Bad settings. '{name}' is the fault type, so it cannot be a feature: it is the "
                "answer. Take it out of the lists under [columns]."
            )
        if role in ATTRIBUTES and role not in own:
            first = () if role in given or key(name) == key(role) else (key(name),)
            known = role_column(role)
            own[role] = Wanted(role, (*first, *known.keys), kind, known.header, named=True)
        elif name not in ROLES:
            own[name] = Wanted(name, (key(name),), kind, name, named=True)
        elif kind != "kept":
            raise InputError(f"Bad settings. '{name}' already has a role and cannot be a feature.")
    if columns.categorical is None:
        own = {role: role_column(role) for role in ATTRIBUTES} | own
    last = (OPERATION_DATE, FAULT_DATE, CONFIRMED_DATE, FAULT_TYPE)
    return (role_column(ASSET), role_column(TICKET), *own.values(), *map(role_column, last))


def kinds_of(names: Collection[str], columns: Columns) -> Kinds:
    """The declared kinds of those of a record's columns that are among `names`."""

    def of(kind: Kind) -> tuple[str, ...]:
        return tuple(w.name for w in wanted_columns(columns) if w.kind == kind and w.name in names)

    return Kinds(of("categorical"), of("numeric"), of("text"), of("kept"))


def _spellings(header: str) -> list[str]:
    """Keys for a header, and for its parts in `故障日期(FAULT_DATE)` or `t.fault_date`."""
    plain = unicodedata.normalize("NFKC", header).strip()
    bracketed = re.fullmatch(r"(.+?)\s*[(\[](.*)[)\]]\W*", plain, flags=re.DOTALL)
    qualified = re.fullmatch(r"\w+\.([^\W\d]\w+)", plain)
    part = bracketed or qualified
    return [key(plain), *([key(part[1])] if part else [])]


def recognised(row: Iterable[str | None], columns: Columns) -> set[str]:
    """The record columns that a row would name, were it the header."""
    found = {name for cell in row if cell and len(cell) < 200 for name in _spellings(cell)}
    roles = {ROLE_OF[name] for name in found if name in ROLE_OF}
    return roles | {each.name for each in wanted_columns(columns) if found & set(each.keys)}


def header_at(rows: Sequence[Sequence[str | None]], at: int) -> tuple[str, ...]:
    """A row as a header. In a header of two rows, a name that spans both is in the upper one."""
    upper = [(cell or "").strip() for cell in rows[at - 1]] if at else []
    above = dict(enumerate(upper)) if sum(map(bool, upper)) > 1 else {}
    return tuple(
        (cell or "").strip() or above.get(place, "") for place, cell in enumerate(rows[at])
    )


def find_header(rows: Sequence[Sequence[str | None]], columns: Columns) -> tuple[int, set[str]]:
    """The first of the rows that name the most record columns, and those columns."""
    named = [recognised(header_at(rows, at), columns) for at in range(len(rows))] or [set()]
    best = max(named, key=len)
    if len(best) > 1 or (best and not looks_like_a_record(rows[named.index(best)])):
        return named.index(best), best
    # Titles are narrow, and a header may leave a column or two unnamed.
    widths = [sum(map(bool, row)) for row in rows] or [0]
    at = next(at for at, width in enumerate(widths) if width >= 0.75 * max(widths))
    return at, named[at]


def assign(
    table: Table,
    columns: Columns,
    needed: Iterable[str],
    fallback: Mapping[str, str],
    wanted: Sequence[Wanted] | None = None,
) -> dict[str, int]:
    """The position of each record column that the table has."""
    wanted = wanted or wanted_columns(columns)
    spellings = [_spellings(header) for header in table.header]
    given = {key(header) for role in ROLES if (header := getattr(columns, role))}
    taken: dict[str, int] = {}
    for each in wanted:
        earlier = [key(fallback[each.name])] if each.name in fallback else []
        keys = [name for name in each.keys if each.header or name not in given] + earlier
        found = _match(spellings, keys)
        exact = [at for at in found if table.header[at] == each.header]
        found = exact or found
        if any(not table.column(at).equals(table.column(found[0])) for at in found[1:]):
            if each.dispensable:
                continue
            rivals = " and ".join(f"'{table.header[at]}' (column {at + 1})" for at in found)
            raise InputError(f"{rivals} could each be {each.name}. Rename or remove one.")
        if found:
            taken[each.name] = found[0]
    for name, position in taken.items():
        if name != FAULT_TYPE and position == taken.get(FAULT_TYPE):
            raise InputError(
                f"'{table.header[position]}' is the fault type, so it cannot also be {name}."
            )
    if missing := [name for name in dict.fromkeys(needed) if name not in taken]:
        raise _lacks(missing, wanted, table)
    return taken


def _match(spellings: list[list[str]], keys: list[str]) -> list[int]:
    for part in (0, -1):
        for name in keys:
            if found := [at for at, each in enumerate(spellings) if each[part] == name]:
                return found
    return []


def _lacks(missing: list[str], wanted: Sequence[Wanted], table: Table) -> LackingError:
    headers = {each.name: each.header for each in wanted}
    names = [
        f"{name} ('{headers[name]}')" if headers.get(name) not in (None, name) else name
        for name in missing
    ]
    return LackingError(
        f"it has no column for {', '.join(names)}. {listed_headers(table)}", missing[0]
    )


def listed_headers(table: Table) -> str:
    """A record that was taken for the header is not quoted: it may hold a name or an address."""
    if looks_like_a_record(table.header):
        return "It seems to have no header row."
    return f"Its headers are: {', '.join(repr(h[:40]) for h in table.header[:30] if h) or 'none'}."


def looks_like_a_record(row: Iterable[str | None]) -> bool:
    return any(re.match(DATE_LIKE, cell or "") for cell in row)
