"""One model's out-of-fold predictions, and the figures that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rumorfield.arrays import Array
from rumorfield.evaluation import metrics


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`predictions` has `conversation_id`, `fold`, `true_label`, `label` and `p_<label>`.

    Each key of `to_dict()` can be read as an attribute or an item: `result.accuracy`, `result["ece"]`.
    """

    model: str
    split: str
    labels: list[str]
    predictions: pl.DataFrame
    train_seconds: float

    @property
    def targets(self) -> Array:
        return self.predictions["true_label"].cast(pl.Enum(self.labels)).to_physical().to_numpy().astype(int)

    @property
    def probabilities(self) -> Array:
        return np.column_stack([self.predictions[f"p_{label}"] for label in self.labels])

    def by(self, column: str) -> list[dict[str, Any]]:
        """The scores for each value of a column of `predictions`."""
        targets, probabilities = self.targets, self.probabilities
        groups = self.predictions.select(value=column).with_row_index().group_by("value").agg("index")
        return [
            {column: value, "conversations": len(rows), **metrics.scores(targets[rows], probabilities[rows])}
            for value, rows in groups.sort("value").iter_rows()
        ]

    def to_dict(self) -> dict[str, Any]:
        targets, probabilities = self.targets, self.probabilities
        confusion = metrics.confusion_matrix(targets, probabilities.argmax(axis=1), len(self.labels))
        per_class = metrics.class_scores(confusion) | {"support": confusion.sum(axis=1)}
        folds = self.by("fold")
        spread = {
            f"fold_{name}_{metric}": float(statistic([fold[metric] for fold in folds]))
            for metric in ("accuracy", "macro_f1")
            for name, statistic in (("mean", np.mean), ("std", np.std))
        }
        return {
            "model": self.model,
            "split": self.split,
            "conversations": len(targets),
            **metrics.scores(targets, probabilities),
            **spread,
            "per_class": {
                label: {name: values[index].item() for name, values in per_class.items()}
                for index, label in enumerate(self.labels)
            },
            "labels": self.labels,
            "confusion": confusion.tolist(),
            "folds": folds,
            "train_seconds": self.train_seconds,
        }

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (figures := self.to_dict()):
            raise AttributeError(name)
        return figures[name]

    def __repr__(self) -> str:
        return f"<Evaluation {self.model}, {self.split}: accuracy {self.accuracy:.3f}, macro-F1 {self.macro_f1:.3f}>"
