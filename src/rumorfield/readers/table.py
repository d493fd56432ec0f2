"""The posts table itself."""

import io

import polars as pl

from rumorfield.corpus.schema import COLUMNS, TIME
from rumorfield.errors import InputError, first_line, unknown
from rumorfield.output import FORMULA
from rumorfield.readers.base import Found, Options, Reader, Reading
from rumorfield.readers.files import Files

_ENDINGS = (".csv", ".jsonl", ".parquet")


def find(files: Files) -> list[Found]:
    names = [name for name in files.contents if files.is_single or name.lower().endswith(_ENDINGS)]
    return [Found(name, [name]) for name in names]


def load_table(files: Files, name: str) -> pl.DataFrame:
    content = files.read(name).removeprefix(b"\xef\xbb\xbf")
    try:
        if content.startswith(b"PAR1"):
            return pl.read_parquet(io.BytesIO(content))
        if content.lstrip().startswith(b"{"):
            return pl.read_ndjson(content, infer_schema_length=None)
        table = pl.read_csv(content, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{files.where(name)} cannot be read as a table ({first_line(error)}). "
            "Give a whole Parquet, JSON Lines or CSV file."
        ) from None
    return table.with_columns(pl.all().str.replace(f"^'({FORMULA})", "${1}"))


def read_frame(table: pl.DataFrame, where: str, options: Options) -> Reading:
    for ours, theirs in options.columns.items():
        if ours not in COLUMNS:
            raise unknown("column", ours, COLUMNS)
        if theirs not in table.columns:
            raise unknown(f"column in {where}:", theirs, table.columns)
    table = table.with_columns(**{ours: pl.col(theirs) for ours, theirs in options.columns.items()})
    for needed in ("conversation_id", "post_id"):
        if needed not in table.columns:
            raise InputError(f"{where} has no {needed} column. Name it with --column {needed}=THEIRS.")
    typed = [_typed(table[name], kind, where) for name, kind in COLUMNS.items() if name in table.columns]
    return Reading(table.with_columns(typed))


def _typed(column: pl.Series, kind: pl.DataType, where: str) -> pl.Series:
    if column.dtype != pl.String or kind == pl.String:
        return column.cast(kind)
    if kind == TIME:
        typed = column.str.to_datetime(time_zone="UTC", strict=False)
    elif kind == pl.Boolean:
        typed = column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    else:
        typed = column.cast(kind, strict=False)
    if len(bad := (typed.is_null() & column.is_not_null()).arg_true()):
        raise InputError(f"{where}, row {bad[0] + 1}: cannot read {column[bad[0]]!r} as {column.name}. Correct it.")
    return typed


def read(files: Files, found: Found, options: Options) -> Reading:
    return read_frame(load_table(files, found.name), files.where(found.name), options)


READER = Reader(find, read)
