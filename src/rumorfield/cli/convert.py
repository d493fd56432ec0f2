from pathlib import Path
from typing import Annotated

from typer import Option

from rumorfield.cli import options
from rumorfield.cli.screen import say


def convert(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .parquet, .jsonl or .csv.")],
    format: options.Format = None,
    column: options.Columns = None,
    labels: options.Labels = None,
    deadline: options.Deadline = None,
    max_posts: options.MaxPosts = None,
) -> None:
    """Write any corpus as the posts table."""
    from rumorfield.output import check_target, write_table

    check_target(out)
    options.check_not_input(out, data, labels)
    write_table(options.read_data(data, format, column, labels, deadline, max_posts).table(), out)
    say(f"Wrote {out}.")
