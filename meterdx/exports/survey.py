"""What the columns of an unknown export hold, and which role each probably plays."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

import polars as pl

from meterdx.exports.dates import ORDERS, latest_today, read_dates
from meterdx.exports.headers import assign
from meterdx.exports.limits import MAX_FAULT_TYPES
from meterdx.exports.numbers import read_numbers
from meterdx.exports.table import RAGGED, Table
from meterdx.exports.values import on_distinct, plain
from meterdx.schema import ASSET, CONFIRMED_DATE, FAULT_DATE, FAULT_TYPE, OPERATION_DATE, TICKET
from meterdx.settings import Columns

SAMPLE_ROWS = 10_000
# Words in headers. They are matched from the start of a word, except in Chinese.
FAULT = "fault|fail|defect|error|broke|fehler|ausfall|panne|défaut|falla|故障|缺陷|异常|失效"
CAUSE = "cause|reason|diagnos|finding|verdict|conclusion|ursache|causa|原因|诊断|结论|鉴定"
CLASS = "type|categor|class|mode|code|kind|group|art$|类型|类别|分类|种类|代码|编码|大类|小类"
OUTCOME = "result|outcome|label|target|resolution|结果|标签"
SYMPTOM = "symptom|complain|alarm|alert|现象|症状|告警|报警"
REPORTED = f"{SYMPTOM}|problem|issue|event|descri|narrat|事件|描述"
WHEN = "[a-z]*date|time|day|when|year|month|dt$|at$|on$|[a-z]*datum|fecha|日期|时间|年|月"
OCCURRED = f"{FAULT}|report|occur|incident|event|problem|outage|open|creat|rais|发生|报修|受理|上报"
IN_SERVICE = (
    "inst|fitted|commission|service|operat|purchas|manufactur|made|built|einbau|安装|投运|装表|出厂"
)
CONFIRMED = (
    "confirm|diagnos|lab$|lab |bench|analy|resolv|clos|fixed|complet|确认|鉴定|分拣|诊断|办结|完成"
)
NUMBERED = {
    ASSET: "asset|meter|serial|equip|device|node|sn$|barcode|zähler|资产|表号|电能?表|设备|条形?码",
    TICKET: "ticket|order|case|incident|report|record|ref|job|wo |[a-z]*id$|工单|单号|申请编号",
}
ATTRIBUTES = {
    "manufacturer": "manufacturer|maker|make$|brand|mfr|mfg|hersteller|厂家|厂商|品牌",
    "batch": "batch|lot$|lot |批次|批号",
}


@dataclass(frozen=True, eq=False)
class Column:
    """A sample of one column, with null for each blank."""

    header: str
    values: pl.Series

    def says(self, words: str) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", self.header).strip().casefold()
        return bool(re.search(rf"(?<![a-z])(?:{words})", spaced))

    def share(self, pattern: str) -> float:
        return int(self.values.str.contains(pattern).sum()) / max(self.values.count(), 1)

    @cached_property
    def distinct(self) -> int:
        return self.values.drop_nulls().n_unique()

    @property
    def variety(self) -> float:
        return self.distinct / max(self.values.count(), 1)

    @cached_property
    def numbers(self) -> pl.Series | None:
        numbers = read_numbers(self.values, self.header, None, "point")
        return numbers if numbers.count() > 0.95 * self.values.count() else None

    @cached_property
    def typical_date(self) -> date | None:
        """The median, if the column holds dates. A number needs a header that says so."""
        numbered = self.share(r"^[0-9]+(?:\.[0-9]+)?$") - self.share(r"^(?:19|20)[0-9]{6}$")
        if numbered > 0.5 and not self.says(WHEN):
            return None
        cells = self.values.drop_nulls().gather_every(self.values.count() // 200 + 1)
        column = read_dates(cells, self.header, latest_today(), rough=self.says(IN_SERVICE))
        dates, blank = max(map(column.read, ORDERS), key=lambda read: read[0].count())
        if dates.count() <= 0.7 * int((~blank).sum()):
            return None
        typical: date = dates.drop_nulls().sort()[dates.count() // 2]
        return typical

    @property
    def is_prose(self) -> bool:
        """Sentences, or lists of codes."""
        words = self.share(r"\pL\S* \S+ \S+ \S|\p{Han}{6}")
        listed = self.share(r"\w ?[;|,、+] ?\w") > 0.1 and self.numbers is None
        if self.says(f"{REPORTED}|note|remark|comment|备注|说明|内容") and self.numbers is None:
            return self.distinct > 30 or words > 0.2 or listed
        return self.variety > 0.15 and words > 0.3

    @property
    def counts_rows(self) -> bool:
        """Row numbers start afresh in each export, so they identify nothing."""
        return self.numbers is not None and self.variety == 1 and self.numbers.min() in (0, 1)


def survey(table: Table) -> list[Column]:
    cells = table.cells.filter(~pl.col(RAGGED))
    cells = cells.gather_every(cells.height // SAMPLE_ROWS + 1)
    return [
        Column(header, on_distinct(cells[str(at)].str.head(500), plain))
        for at, header in enumerate(table.header)
    ]


def guess_roles(table: Table, columns: Sequence[Column], given: Columns) -> dict[str, Column]:
    """The roles that `given` and the known names assign, and a guess at each of the others."""
    known = assign(table, given, [], {})
    roles = {role: columns[at] for role, at in known.items()}
    if FAULT_DATE in roles and not roles[FAULT_DATE].typical_date and not given.fault_date:
        del roles[FAULT_DATE]

    def guess(role: str, score: Callable[[Column], float]) -> None:
        if role in roles:
            return
        free = [each for each in columns if each.header and each not in roles.values()]
        # With nothing else to go by, the answer is usually in the last column.
        ordered = reversed(free) if role == FAULT_TYPE else free
        best = max((each for each in ordered if each.distinct), key=score, default=None)
        if best and score(best) > 0:
            roles[role] = best

    guess(FAULT_DATE, _as_fault_date)
    if FAULT_DATE in roles and (fault := roles[FAULT_DATE].typical_date):
        guess(OPERATION_DATE, partial(_as_service_date, fault=fault))
        guess(CONFIRMED_DATE, partial(_as_confirmation, fault=fault))
    for role, words in ATTRIBUTES.items():
        guess(role, partial(_as_attribute, words=words))
    guess(FAULT_TYPE, _as_fault_type)
    guess(ASSET, lambda each: _as_identifier(each, NUMBERED[ASSET], variety=0.3))
    guess(TICKET, lambda each: _as_identifier(each, NUMBERED[TICKET], variety=0.9))
    return roles


def hint(table: Table, role: str, given: Columns) -> str:
    """What to do about a role that has no column."""
    rest = given.model_copy(update={role: None})
    found = guess_roles(table, survey(table), rest).get(role)
    if found is None or (role == FAULT_TYPE and not names_the_answer(found)):
        return f'If one of them is it, set {role} = "HEADER" under [columns].'
    return f'If it is {found.header!r}, set {role} = "{found.header}" under [columns].'


def names_the_answer(column: Column) -> float:
    """How surely a header means the fault type, from 0 to 4."""
    if column.says(f"{SYMPTOM}|source|来源"):
        return 0
    if column.says(CAUSE) or (column.says(FAULT) and column.says(CLASS)):
        return 3 + (column.says(CLASS))
    if column.says(f"(?:{FAULT})[a-z]*(?: name|名称)?$|{OUTCOME}"):
        return 2
    return 1.5 * (column.says("problem|issue|问题") and column.says(CLASS))


def _as_fault_date(column: Column) -> float:
    if (
        not column.typical_date
        or column.says("detect date$")
        or column.share(r"^\d{4}(?:\.0)?$") > 0.5
    ):
        return 0
    named = (
        column.says(FAULT) + column.says(OCCURRED) - 2 * column.says(f"{IN_SERVICE}|{CONFIRMED}")
    )
    filled = column.values.count() / len(column.values)
    # A service date lies years back, and a confirmation is missing for open faults.
    return 2 + named + 2 * filled + column.typical_date.year / 1000


def _as_service_date(column: Column, fault: date) -> float:
    if not column.typical_date or column.typical_date > fault or column.says("detect date$"):
        return 0
    long_before = (fault - column.typical_date).days > 365 and not column.says("birth|出生")
    return 2 * column.says(IN_SERVICE) + column.says("inst|安装|装表|投运") + long_before


def _as_confirmation(column: Column, fault: date) -> float:
    later = column.typical_date is not None and (fault - column.typical_date).days < 365
    return column.values.count() * (later and column.says(CONFIRMED))


def _as_attribute(column: Column, words: str) -> float:
    return column.says(words) and not column.says(WHEN) and not column.typical_date


def _as_fault_type(column: Column) -> float:
    few = column.distinct <= min(MAX_FAULT_TYPES, max(column.values.count() / 3, 10))
    if not few or column.typical_date or column.counts_rows:
        return 0
    if not (named := names_the_answer(column)):
        return 0.1 * (column.distinct > 1)
    # Among equals: a column that is mostly filled, then names before codes, then the coarser.
    filled = column.values.count() / len(column.values)
    worded = column.share(r"\d") < 0.5
    return (
        named + 2 * (column.distinct > 1) + 1.2 * filled + 0.2 * worded - column.distinct / 10_000
    )


def _as_identifier(column: Column, words: str, variety: float) -> float:
    coded = column.share(r"^\S*\d\S*$") > 0.9 and not column.counts_rows
    if not (coded and column.says(words) and column.variety >= variety) or column.typical_date:
        return 0
    return column.variety * (column.share(r"^-?\d+[.,]\d*[1-9]$") < 0.1)
