"""What `init` makes of exports that nobody has prepared."""

import random
from datetime import date, timedelta

import pytest

from meterdx.exports.proposal import propose
from meterdx.settings import Settings
from tests.exports.samples import as_xlsx, save

TYPES = ["battery", "display", "clock", "relay"]
# Each column's part, and its header in two exports.
COLUMNS = [
    ("unused", "No", "序号"),
    ("ticket_number", "WO Ref", "申请编号"),
    ("asset_number", "MeterBarcode", "电能表条码"),
    ("keep", "Site address", "用电地址"),
    ("manufacturer", "Make", "表计厂商"),
    ("categorical", "Depot", "供电所"),
    ("numeric", "Rating (A)", "标定电流"),
    ("operation_date", "Year fitted", "装表年份"),
    ("fault_date", "RDATE", "报修时间"),
    ("text", "Complaint", "故障现象"),
    ("text", "Alarm codes", "告警代码"),
    ("confirmed_date", "Lab date", "分拣日期"),
    ("leak", "fault_type_id", "故障代码"),
    ("fault_type", "Fault class", "故障原因分类"),
    ("leak", "Outcome of repair", "处理措施"),
    ("leak", "Liable", "责任单位"),
    ("leak", "Notes", "备注"),
    ("leak", "Shelf", "货架"),
    ("leak", "Cell maker site", "电池产地"),
    ("leak", "Team", "班组"),
]


def tickets():
    chance = random.Random(0)
    for n in range(200):
        day, at = date(2024, 1, 1) + timedelta(n), chance.randrange(4)
        done = [day + timedelta(9), at, TYPES[at], chance.choice("ab"), chance.choice("xy")]
        yield [
            *(n + 1, f"GD{9000 + n}", f"0433{chance.randrange(10**17)}", f"{n} Elm Road"),
            *(chance.choice("AB"), chance.randrange(5), chance.choice([1.5, 5])),
            *(chance.randrange(2010, 2020), int(day.strftime("%Y%m%d"))),
            f"{chance.choice(['no reading', 'it is dark'])} since day {n}",
            ";".join(chance.sample(["E1", "E4", "E8"], 2)),
            *(done if n < 170 else [None, at, "pending", "a", None]),
            f"seen {n} times, and it is the {TYPES[at]}",
            f"{'PQRS'[at]}{chance.randrange(3)}",
            chance.choice("uv") if at == 0 else None,
            "north" if at < 2 else "south",
        ]


@pytest.mark.parametrize("language", [1, 2])
def test_each_column_gets_its_part(tmp_path, language):
    rows = [[column[language] for column in COLUMNS], *tickets()]
    content = as_xlsx([["故障类型", "count"], ["battery", 3]], [["Faults"], *rows])
    found = propose(save(tmp_path / "raw", content if language == 2 else rows), Settings())
    parts = {header: kind for kind, headers in found.kinds.items() for header in headers}
    parts |= {header: role for role, header in found.roles.items()}
    parts |= dict.fromkeys(found.giveaways, "leak") | dict.fromkeys(found.unused, "unused")
    assert parts == {column[language]: column[0] for column in COLUMNS}
