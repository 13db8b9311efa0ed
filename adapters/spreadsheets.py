"""Tables as files that Excel opens rightly. Text always stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import IO, Any

import msgspec

from domain.chat.answer import ExportFormat
from domain.errors import Refused
from domain.sources.contract import Kind
from domain.sources.result import Cell, Result, moment_in, number_in
from domain.voice import Voice

_MOST_ROWS = 1_048_575
_LONGEST_TEXT = 32_767
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_BUILT_IN_FORMATS = {Kind.DATE: 14, Kind.TIMESTAMP: 22, Kind.DECIMAL: 4}  # Excel shows these in the reader's own locale

Typed = Decimal | datetime | bool | str | None


def _typed(cell: Cell, kind: Kind) -> Typed:
    """What Excel would round or misdate stays text: it keeps 15 digits, and no day before March 1900."""
    if cell is None or isinstance(cell, bool):
        return cell
    if kind.is_number and (number := number_in(cell)) is not None:
        return number if number.adjusted() < (15 if number == number.to_integral_value() else 13) else str(cell)
    if kind.is_time and (moment := moment_in(cell)) and moment.year > 1900:
        return moment.replace(tzinfo=None)
    return msgspec.json.encode(cell).decode() if isinstance(cell, list) else str(cell)


def write_csv(file: IO[bytes], shown: Result, rows: Iterable[list[Cell]], voice: Voice) -> int:
    """UTF-8 with a mark, and the separator that Excel expects where the decimal mark is a comma."""
    mark, count = voice.decimal_mark, 0
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=";" if mark == "," else ",")
    writer.writerow([_csv_cell(title, Kind.TEXT, mark) for title in shown.columns])
    for row in rows:
        writer.writerow([_csv_cell(cell, kind, mark) for cell, kind in zip(row, shown.kinds, strict=True)])
        count += 1
    text.detach()
    return count


def _csv_cell(cell: Cell, kind: Kind, mark: str) -> object:
    if kind.is_number and (number := number_in(cell)) is not None:
        return format(number, "f").replace(".", mark)
    value = _typed(cell, kind)
    if isinstance(value, datetime):
        return value.date() if kind is Kind.DATE else value
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def write_xlsx(file: IO[bytes], shown: Result, rows: Iterable[list[Cell]], voice: Voice) -> int:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, count = book.add_worksheet(), 0
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _BUILT_IN_FORMATS.items()}
        sheet.freeze_panes(1, 0)
        for column, title in enumerate(shown.columns):
            widest = max(len(str(each)) for each in (title, *(row[column] for row in shown.rows)))
            sheet.set_column(column, column, min(max(widest + 3, 12), 50))
            sheet.write_string(0, column, title, book.add_format({"bold": True}))
        for count, row in enumerate(rows, 1):
            if count > _MOST_ROWS:
                raise Refused("This is more than an Excel sheet can hold. Export it as CSV.")
            for column, kind in enumerate(shown.kinds):
                _write(sheet, count, column, _typed(row[column], kind), formats.get(kind))
    return count


def _write(sheet: Any, row: int, column: int, value: Typed, style: Any) -> None:
    if not isinstance(value, str):
        sheet.write(row, column, value, style)
    elif len(value) <= _LONGEST_TEXT:
        sheet.write_string(row, column, value)
    else:
        raise Refused("This is more than an Excel sheet can hold. Export it as CSV.")


WRITERS: dict[ExportFormat, Callable[[IO[bytes], Result, Iterable[list[Cell]], Voice], int]] = {
    "csv": write_csv,
    "xlsx": write_xlsx,
}
MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
