"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, model or option cannot be used. The message names the cause and the fix."""


def unknown(kind: str, given: str, choices: Iterable[str]) -> InputError:
    names = list(choices)
    close = get_close_matches(given, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}.")


def first_line(error: BaseException) -> str:
    """A library's reason, without the advice on its own API that tends to follow."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")


def no_posts(where: str) -> InputError:
    return InputError(f"{where} holds no posts. Check that it is the right file and that it is whole.")


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(f"{feature} needs the extra '{extra}'. In rumorfield's folder, run: pip install '.[{extra}]'")
