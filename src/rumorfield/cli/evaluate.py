from dataclasses import astuple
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
    first = results[0]
    rate = f", if {first['prior']:.1%} were" if first["prior"] else ""
    print_table(
        f"Finding {' or '.join(first['positive'])}{rate}: recall when only the riskiest share is reviewed",
        ["model", "average precision", *first["recall_at_budget"]],
        ([r["model"], r["average_precision"], *r["recall_at_budget"].values()] for r in results),
    )
    print_table(
        "Accuracy on the share where the model is surest",
        ["model", *first["accuracy_at_coverage"]],
        ([r["model"], *r["accuracy_at_coverage"].values()] for r in results),
    )
    for column in first["by"]:
        rows = [{"model": r["model"], **part} for r in results for part in r["by"][column]]
        print_table(f"By {column}", list(rows[0]), (list(row.values()) for row in rows))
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
    feature: options.Features = None,
    positive: options.Positive = None,
    prior: options.Prior = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Also score each value of this column.")] = None,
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
    from rumorfield.evaluation.bootstrap import compare
    from rumorfield.models.registry import DEFAULT, FLOOR
    from rumorfield.progress import show_progress

    names = model or [DEFAULT]
    given = options.model_settings(settings, names, feature)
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
            positive=positive,
            prior=prior,
            by=by or (),
            seed=seed,
            device=device,
            **given,
        )
    (print_json if json else print_results)([result.to_dict() for result in results])
    if not json and len(results) > 1:
        floor = next((result for result in results if result.model == FLOOR), results[-1])
        print_table(
            f"Macro-F1 against {floor.model}, with a 95% interval from resampling stories",
            ["model", "difference", "low", "high", "p"],
            ([result.model, *astuple(compare(result, floor))] for result in results if result is not floor),
        )
