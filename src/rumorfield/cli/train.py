from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rumorfield.cli import options
from rumorfield.cli.screen import say


def train(
    data: Annotated[list[str], Argument(metavar="DATA...", help="Files, folders, archives or a desk's database.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to write.")],
    model: Annotated[str | None, Option(metavar="NAME", help="See: rumorfield models")] = None,
    settings: options.Settings = None,
    feature: options.Features = None,
    positive: options.Positive = None,
    seed: options.Seed = 0,
    format: options.Format = None,
    column: options.Columns = None,
    labels: options.Labels = None,
    deadline: options.Deadline = None,
    max_posts: options.MaxPosts = None,
    device: options.Device = None,
) -> None:
    """Fit a model to labeled conversations."""
    from rumorfield.corpus.combine import combine
    from rumorfield.models import fitting, registry, storage
    from rumorfield.progress import show_progress

    name = model or registry.DEFAULT
    given = options.model_settings(settings, [name], feature)
    storage.check_replaceable(out)
    corpus = combine([options.read_data(one, format, column, labels, deadline, max_posts) for one in data])
    with show_progress():
        detector = fitting.train(corpus, name, positive=positive, seed=seed, device=device, **given)
    detector.save(out)
    say(f"Trained {name} on {len(detector.memory):,} conversations ({', '.join(detector.labels)}). Wrote {out}.")
