"""A cell's value as the text that a person sees in it."""

import re
from datetime import datetime, time
from typing import Any

import msgspec

WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
TOTALS = frozenset(["total", "totals", "grand total", "合计", "总计"])
FORMULA_ERRORS = frozenset(
    ["#CALC!", "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"]
)
# What pandas, databases and people write for a missing value
EMPTY_MARKERS = frozenset(["nan", "NaN", "NULL", "N/A", "<NA>", "\\N"])


def as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool() | list() | dict():
            return msgspec.json.encode(value).decode()
        case bytes():
            return value.decode(errors="replace")
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)


def is_filled(value: Any) -> bool:
    return bool(as_text(value).strip())


def spreadsheet_problem(text: str, label: str) -> str | None:
    if text in FORMULA_ERRORS or label in FORMULA_ERRORS:
        return "the text or label is a formula's error"
    if label.isdecimal() and text.strip(" :：").casefold() in TOTALS:
        return "a row of totals"
    return None


def without_point_zero(label: str) -> str:
    """Spreadsheets and pandas turn a column of whole numbers into 3.0, 4.0 and so on."""
    number = WHOLE_NUMBER.fullmatch(label)
    return number[1] if number else label
