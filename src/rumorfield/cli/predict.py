from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rumorfield.cli import options
from rumorfield.cli.screen import print_table, say

if TYPE_CHECKING:
    import polars as pl


def print_ranking(predictions: "pl.DataFrame", top: int) -> None:
    shown = predictions.sort("confidence", descending=True, maintain_order=True).head(top)
    shown = shown.select("conversation_id", "label", "confidence", "posts", "text")
    print_table(f"The first {len(shown):,} of {len(predictions):,}", shown.columns, shown.iter_rows())


def predict(
    model: options.ModelFolder,
    data: options.Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="Ends in .csv, .jsonl or .parquet.")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many to show on screen.")] = 20,
    independent: options.Independent = False,
    format: options.Format = None,
    column: options.Columns = None,
    deadline: options.Deadline = None,
    max_posts: options.MaxPosts = None,
    device: options.Device = None,
) -> None:
    """Score conversations with a trained model."""
    from rumorfield.models import load
    from rumorfield.output import check_target, write_table
    from rumorfield.progress import show_progress

    if out:
        check_target(out)
        options.check_not_input(out, data)
    detector = load(model)
    corpus = options.read_data(data, format, column, None, deadline, max_posts)
    with show_progress():
        predictions = detector.predict(corpus, independent=independent, device=device)
    if seen := predictions["seen_in_training"].sum():
        say(f"Note: {seen:,} of these were in the training data, so their scores say little about the model.")
    if out:
        write_table(predictions, out)
        say(f"Wrote {out}.")
    else:
        print_ranking(predictions, top)
