import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rumorfield.cli import options
from rumorfield.cli.screen import say
from rumorfield.errors import missing_extra


def require_extra() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("The review desk", "serve")


def serve(
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="Without one, the desk learns from you.")] = None,
    db: Annotated[Path, Option(metavar="FILE", help="Where posts and verdicts are kept.")] = Path("desk.sqlite"),
    port: options.Port = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs RUMORFIELD_TOKEN.")] = "127.0.0.1",
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help="A host name that people will use.")] = None,
    positive: options.Positive = None,
    prior: options.Prior = None,
) -> None:
    """Run the review desk: a queue, the evidence, and verdicts that it learns from."""
    require_extra()
    from rumorfield.desk.app import create_app, listen, run

    token, hosts = os.environ.get("RUMORFIELD_TOKEN") or None, allow_host or []
    with listen(host, port, token, hosts) as listener:
        app = create_app(db, model, token=token, hosts=[host, *hosts], positive=positive, prior=prior)
        shown = f"[{host}]" if ":" in host else host
        say(f"The desk is at http://{shown}:{listener.getsockname()[1]}/ and keeps its data in {db}. Ctrl-C stops it.")
        run(app, listener)
