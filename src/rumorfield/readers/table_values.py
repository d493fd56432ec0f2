"""Ids, words, numbers and flags, from however a table holds them. Times have their own file."""

import polars as pl

from rumorfield.errors import InputError
from rumorfield.readers.table_sheet import Sheet

# What R, pandas, databases and spreadsheets write for a missing value. `None` may be someone's label.
_NO_LABEL = ["", "NA", "NaN", "nan", "<NA>", "#N/A", "NULL", "null", "\\N"]
_NO_VALUE = [*_NO_LABEL, "None", "N/A", "n/a", "NaT"]
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
# A spreadsheet keeps 15 digits, and a float not 16.
_ROUNDED = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$|^\d{16,}[.,]0+$"
_ZEROED = r"^\d{15}0{2,}$"


def as_text(column: pl.Series, sheet: Sheet) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"{sheet.where}: column {column.name} holds lists or objects. Give one plain value a row.")
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def trimmed(column: pl.Series, sheet: Sheet, missing: list[str] = _NO_VALUE) -> pl.Series:
    return _nulled(as_text(column, sheet).str.strip_chars(), missing)


def _nulled(text: pl.Series, missing: list[str]) -> pl.Series:
    is_missing = text.is_in(missing)
    return text.set(is_missing.fill_null(False), None) if is_missing.any() else text


def as_word(column: pl.Series, sheet: Sheet) -> pl.Series:
    """A label, story or fold. A spreadsheet's 1.0 is the 1 that was typed."""
    return _without_point(trimmed(column, sheet, _NO_LABEL))


def _without_point(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^(-?\d+)\.0$", "${1}") if text.str.ends_with(".0").any() else text


def as_id(column: pl.Series, sheet: Sheet, ours: str | None) -> pl.Series:
    """`ours` is its name for `--column`, where that option applies."""
    problem = "is an id that a spreadsheet or a float column rounded: its last digits are lost. Export ids as text."
    if ours:
        problem += f" Or name an intact column with --column {ours}=THEIRS, or do without: --column {ours}="
    if column.dtype == pl.Float32:
        sheet.refuse(column, column.fill_nan(None).abs() >= 2**24, problem)
    ids = _nulled(as_text(column, sheet), _NO_VALUE)
    # One search through all the ids together is several times faster than one through each.
    together = ids.str.join("").item()
    if not together.isascii() or any(mark in together for mark in " \t\r\n.,+"):
        ids = trimmed(ids, sheet)
        sheet.refuse(ids, ids.str.contains(_ROUNDED), problem)
        ids = _without_point(ids)
    # One id may end in zeros by chance; a column of them does not.
    sample = ids.head(1000).drop_nulls().unique()
    if len(sample) > 2 and sample.str.contains(_ZEROED).all():
        sheet.refuse(ids, ids.is_not_null(), problem)
    return ids


def as_flag(column: pl.Series, sheet: Sheet, ours: str) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    text = trimmed(column, sheet)
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    sheet.refuse(text, flags.is_null() & text.is_not_null(), f"is not true or false. {correct_or_drop(ours)}")
    return flags


def as_number(column: pl.Series, sheet: Sheet, ours: str) -> pl.Series:
    numbers = column.cast(pl.Float64) if column.dtype.is_numeric() else _spelled_numbers(column, sheet, ours)
    sheet.refuse(column, numbers.is_infinite(), f"is not a finite number. {correct_or_drop(ours)}")
    return numbers.fill_nan(None)


def _spelled_numbers(column: pl.Series, sheet: Sheet, ours: str) -> pl.Series:
    """With a decimal point or a decimal comma, whichever fits the whole column. Counts are whole."""

    def is_plausible(numbers: pl.Series) -> bool:
        return ours == "delay_seconds" or (numbers.floor() == numbers).all()

    numbers = as_text(column, sheet).cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count() and is_plausible(numbers):
        return numbers
    text = trimmed(column, sheet)
    readings = []
    for thousands, point in (",.", ".,"):
        is_grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}([{thousands}\s]\d{{3}})+([{point}]\d+)?$")
        bare = text.str.replace_all(rf"[{thousands}\s]", "").zip_with(is_grouped.fill_null(False), text)
        bare = bare.set(bare.str.contains(thousands, literal=True).fill_null(False), None)
        readings.append(bare.str.replace(",", ".").cast(pl.Float64, strict=False))
    closest = min(readings, key=pl.Series.null_count)
    sheet.refuse(text, closest.is_null() & text.is_not_null(), f"is not a number. {correct_or_drop(ours)}")
    fitting = [numbers for numbers in readings if numbers.null_count() == text.null_count()]
    fitting = [numbers for numbers in fitting if is_plausible(numbers)] or fitting
    sheet.refuse(text, fitting[0] != fitting[-1], "may have decimals or thousands. Save it without a thousands mark.")
    return fitting[0]


def correct_or_drop(ours: str) -> str:
    return f"Correct it, or do without the column: --column {ours}="
