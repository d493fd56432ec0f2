"""Asking again where a server cut a thread short."""

import logging
from collections.abc import Callable

from rumorfield.errors import InputError
from rumorfield.readers.links.client import Refused
from rumorfield.readers.platforms.threads import Threads


def fill_in(threads: Threads, ask: Callable[[str], Threads], asked: set[str], budget: int) -> Threads:
    """`ask` fetches what is below a post and gives all that is known then. A failure keeps what came before."""
    for _ in range(budget):
        post = next((key for key in threads.short_of_replies() if key not in asked), None)
        if post is None:
            break
        asked.add(post)
        try:
            threads = ask(post)
        except Refused:
            continue
        except InputError as error:
            logging.getLogger("rumorfield").warning(f"Stopped asking for more replies: {error}")
            break
    return threads
