from rumorfield.cli import options
from rumorfield.cli.screen import print_json, print_table


def inspect(
    data: options.Data,
    json: options.Json = False,
    format: options.Format = None,
    column: options.Columns = None,
    labels: options.Labels = None,
    deadline: options.Deadline = None,
    max_posts: options.MaxPosts = None,
) -> None:
    """Show what was read, repaired and left out."""
    from rumorfield.corpus.summary import summarize

    summary = summarize(options.read_data(data, format, column, labels, deadline, max_posts))
    if json:
        return print_json(summary)
    totals = ("conversations", "posts", "users", "stories", "unlabeled")
    print_table("Corpus", totals, [[summary[name] for name in totals]])
    if summary["labels"]:
        print_table("Labels", ["label", "conversations"], summary["labels"].items())
    if summary["repairs"]:
        print_table("Repaired or left out", ["kind", "count"], summary["repairs"].items())
    return None
