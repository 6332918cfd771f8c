"""Small invented exports, and the forms that they can be saved in."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import openpyxl
import polars as pl
import xlsxwriter
import xlwt

from meterdx.exports import read_export
from meterdx.settings import Settings

HEADER = ["asset_number", "manufacturer", "batch", "operation_date", "fault_date", "fault_type"]
CHINESE = ["资产编号", "生产厂家", "到货批次号", "安装日期", "故障日期", "故障类型"]
CODES = ["EQUIP_ID", "MANUFACTURER", "ARRIVE_BATCH_NO", "INST_DATE", "FAULT_DATE", "FAULT_TYPE"]
TOP = ",".join(HEADER)


def records(count=12, seed=0, types=("电池欠压", "显示黑屏", "计量超差")):
    chance = random.Random(seed)
    return [
        [
            f"00{chance.randrange(10**19):019}7",
            str(chance.choice([31, 588, 2204])),
            chance.choice(["K-1", "K-2", "lot, late"]),
            date(2016, 1, 28) + timedelta(chance.randrange(900) if number else 0),
            date(2023, 1, 29) + timedelta(chance.randrange(400) if number else 0),
            chance.choice(types),
        ]
        for number in range(count)
    ]


def as_text(rows, separator=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    return out.getvalue()


def as_xlsx(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def workbook(fill):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        fill(book, book.add_worksheet())
    return out.getvalue()


def as_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S0")
    dated = xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for line, row in enumerate(rows):
        for at, cell in enumerate(row):
            sheet.write(line, at, cell, *([dated] if isinstance(cell, date) else []))
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def as_parquet(rows):
    out = io.BytesIO()
    pl.DataFrame(rows[1:], schema=rows[0], orient="row").write_parquet(out)
    return out.getvalue()


def as_gzip(rows):
    return gzip.compress(as_text(rows).encode())


def save(path, content):
    if isinstance(content, list):
        content = as_text(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, changes=None, **options):
    settings = Settings().changed(changes or {})
    return read_export(save(folder / "export[1].csv", content), settings, **options)


def values(frame):
    return [list(row) for row in frame.select(HEADER).rows()]
