"""Sections as Markdown, CSV and LaTeX tables, plots, and one HTML page."""

import base64
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rumorfield.evaluation.sections import Section
from rumorfield.output import write_file, write_table
from rumorfield.reports.charts import chart
from rumorfield.reports.pages import templates

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "λ": r"$\lambda$",
    "–": "--",
}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0e}" if 0 < abs(value) < 1e-3 else f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else " ".join(str("" if value is None else value).split())


def _cells(section: Section) -> list[list[str]]:
    header = [name.replace("macro_f1", "macro-F1").replace("_", " ") for name in section.table.columns]
    return [header, *([cell(value) for value in row] for row in section.table.iter_rows())]


def markdown(section: Section, has_image: bool = False) -> str:
    header, *rows = (" | ".join(re.sub(r"([\\|<*\[`])", r"\\\1", text) for text in row) for row in _cells(section))
    table = "\n".join([f"| {header} |", "|---" * section.table.width + "|", *(f"| {row} |" for row in rows)])
    return "\n\n".join(filter(None, [f"## {section.title}", section.note, table, f"![]({section.id}.png)" * has_image]))


def latex(section: Section) -> str:
    header, *rows = (
        " & ".join(text.translate(str.maketrans(_LATEX)) for text in row) + r" \\" for row in _cells(section)
    )
    columns = "".join("r" if kind.is_numeric() else "l" for kind in section.table.dtypes)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
    )


def _write(path: Path, content: str | bytes) -> None:
    write_file(path, partial(Path.write_bytes, data=content.encode() if isinstance(content, str) else content))


def write_study(folder: Path, title: str, sections: Sequence[Section]) -> None:
    parts, texts = [], [f"# {title}"]
    for section in sections:
        write_table(section.table, folder / f"{section.id}.csv")
        _write(folder / f"{section.id}.tex", latex(section))
        if image := section.plot and chart(section.table, section.plot):
            _write(folder / f"{section.id}.png", image)
        texts.append(markdown(section, bool(image)))
        parts.append((section, _cells(section), base64.b64encode(image or b"").decode()))
    _write(folder / "results.md", "\n\n".join(texts) + "\n")
    _write(folder / "report.html", templates().get_template("study.html").render(heading=title, parts=parts))
