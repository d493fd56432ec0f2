from typing import Annotated

from typer import Argument

from rumorfield.cli.screen import say


def fetch(name: Annotated[str, Argument(metavar="NAME", help="pheme, twitter15, twitter16 or weibo.")]) -> None:
    """Download a public corpus from its publisher."""
    from rumorfield.progress import show_progress
    from rumorfield.readers.fetch import download, published

    source = published(name)
    say(f"Credit: {source.credit}\nTerms: {source.terms}\nFrom: {source.url}")
    with show_progress():
        print(download(name))
    say(f"The name now works as DATA, as in: rumorfield inspect {name}")
