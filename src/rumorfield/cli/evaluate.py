from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rumorfield.cli import options
from rumorfield.cli.screen import print_json, print_table


def print_results(results: list[dict[str, Any]]) -> None:
    figures = ("accuracy", "macro_f1", "precision", "recall", "ece")
    print_table(
        f"Split by {results[0]['split']}: {results[0]['conversations']:,} conversations, each tested once",
        ["model", "accuracy", "macro-F1", "precision", "recall", "ECE", "macro-F1 by fold"],
        (
            [
                r["model"],
                *map(r.get, figures),
                f"{r['fold_mean_macro_f1']:.3f} ± {r['fold_std_macro_f1']:.3f}",
            ]
            for r in results
        ),
    )
    for result in results:
        print_table(
            f"{result['model']}, by true label",
            ["label", "precision", "recall", "F1", "count", *(f"as {label}" for label in result["labels"])],
            (
                [label, *result["per_class"][label].values(), *row]
                for label, row in zip(result["labels"], result["confusion"], strict=True)
            ),
        )


def evaluate(
    data: options.Data,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat it to compare models.")] = None,
    split: Annotated[str | None, Option(metavar="story|random|time", help="Default: story.")] = None,
    folds: Annotated[Path | None, Option(metavar="FILE", help="Has conversation_id, fold and perhaps story.")] = None,
    json: options.Json = False,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    independent: options.Independent = False,
    format: options.Format = None,
    column: options.Columns = None,
    labels: options.Labels = None,
    deadline: options.Deadline = None,
    max_posts: options.MaxPosts = None,
    device: options.Device = None,
) -> None:
    """Cross-validate models, by default on stories that they have not seen."""
    from rumorfield import evaluation
    from rumorfield.models.registry import DEFAULT, FLOOR
    from rumorfield.progress import show_progress

    names = model or [DEFAULT]
    given = options.model_settings(settings, names)
    corpus = options.read_data(data, format, column, labels, deadline, max_posts)
    if not json and corpus.fields & {"text", "word_counts", "users"}:
        names = [*names, FLOOR]
    with show_progress():
        results = evaluation.evaluate(
            corpus,
            names,
            split=split,
            folds=folds,
            independent=independent,
            seed=seed,
            device=device,
            **given,
        )
    (print_json if json else print_results)([result.to_dict() for result in results])
