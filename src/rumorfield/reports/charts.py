"""A section's plot, with one panel for each corpus."""

import io
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from rumorfield.corpus.corpus import to_seconds
from rumorfield.evaluation.sections import Plot

_BOX = {"whislo": "least", "q1": "quarter", "med": "median", "q3": "three quarters", "whishi": "most"}


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def _draw(axes: Any, table: pl.DataFrame, plot: Plot) -> None:
    if plot.kind == "lines":
        for marker, ((model,), line) in enumerate(table.partition_by("model", as_dict=True).items()):
            hours = [to_seconds(deadline) / 3600 for deadline in line[plot.x]]
            axes.plot(hours, line[plot.y], marker="os^Dv"[marker % 5], label=_literal(model))
        axes.set_xscale("symlog", linthresh=0.1)
        deadlines = table[plot.x].unique(maintain_order=True)
        axes.set_xticks([to_seconds(deadline) / 3600 for deadline in deadlines], deadlines, rotation=45)
        axes.set(xlabel=plot.x, ylabel=plot.y)
        axes.legend(frameon=False, fontsize=8)
        return
    if plot.kind == "bars":
        axes.bar_label(axes.barh(table[plot.x], table[plot.y], color="#4a7fb5"), fmt="%.3f", padding=2, fontsize=8)
        axes.set_xlim(0, 1.15)
    else:
        boxes = [{"label": row[plot.x], **{key: row[name] for key, name in _BOX.items()}} for row in table.to_dicts()]
        axes.bxp(boxes, showfliers=False, orientation="horizontal")
        axes.set_xscale("log")
        axes.tick_params(which="minor", labelbottom=False)
    axes.invert_yaxis()
    axes.set(xlabel=plot.y, ylabel=plot.x)


def chart(table: pl.DataFrame, plot: Plot) -> bytes | None:
    """A PNG, unless nothing was measured."""
    measured = "median" if plot.kind == "boxes" else plot.y
    if measured not in table.columns:
        return None
    panels = table.drop_nulls(measured).partition_by("corpus")
    figure = Figure(figsize=(4.4 * len(panels), 3.4), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw(axes, panel, plot)
        axes.set_title(_literal(panel["corpus"][0]))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()
