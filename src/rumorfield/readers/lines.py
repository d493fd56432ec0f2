"""Line-based benchmark files, parsed by pattern."""

import polars as pl

from rumorfield.errors import InputError
from rumorfield.readers.files import Files


def parse_lines(files: Files, names: list[str], pattern: str, expected: str) -> pl.DataFrame:
    """One row for each line that is not blank: its `file`, and the pattern's named groups."""
    lines = (
        pl.DataFrame({"file": names, "line": [files.text(name) for name in names]})
        .with_columns(pl.col("line").str.split("\n"))
        .with_columns(number=pl.int_ranges(1, pl.col("line").list.len() + 1))
        .explode("line", "number")
        .with_columns(pl.col("line").str.strip_chars_end("\r"))
        .filter(pl.col("line").str.strip_chars() != "")
    )
    parsed = lines.lazy().select(pl.col("line").str.extract_groups(pattern).struct.unnest()).collect()
    if parsed.to_series().has_nulls():
        name, line, number = lines.filter(parsed.to_series().is_null()).row(0)
        raise InputError(
            f"{files.where(name)}, line {number}: expected {expected}, found {line[:60]!r}. "
            "Correct the line, or copy the file again."
        )
    return parsed.with_columns(lines["file"])
