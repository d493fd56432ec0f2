"""JSON over HTTP from the platforms' open APIs, within bounds of time, size and retries."""

import json
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx

from rumorfield.errors import InputError, first_line
from rumorfield.readers.platforms.post import in_utc, iso_time

_PASSING = (429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Limits:
    """`seconds` bounds a silence and a whole response; `requests` bounds the calls for one thread."""

    seconds: float = 20
    attempts: int = 4
    longest_wait: float = 60
    response_bytes: int = 50_000_000
    requests: int = 40


class Refused(InputError):
    """The server answered, and asking again would not help. `error` is its own word for the cause."""

    def __init__(self, host: str, status: int, error: str) -> None:
        super().__init__(f"{host} answered {status} ({error}). Check that the link opens without signing in.")
        self.status, self.error = status, error


class Client:
    """Keeps its connections between calls. It follows no redirect, so only the host that was named is asked."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        headers = {"User-Agent": "rumorfield", "Accept": "application/json"}
        self._http = httpx.Client(timeout=self.limits.seconds, headers=headers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, url: str, params: Mapping[str, str | int] | None = None, token: str | None = None) -> Any:
        host = url.partition("://")[2].partition("/")[0]
        for attempt in range(1, self.limits.attempts + 1):
            wait = 0.5 * 2.0 ** (attempt - 1)
            try:
                response, body = self._once(url, params, token)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
                raise InputError(f"Cannot make a request of {url}. Check the link, and any token.") from None
            except httpx.HTTPError as error:
                problem = f"{host} cannot be reached ({first_line(error)}). Check the link and your connection."
            else:
                if response.status_code not in _PASSING:
                    return _content(host, response, body)
                problem = f"{host} answered {response.status_code} ({response.reason_phrase}). Try again later."
                wait = max(wait, _asked_wait(response))
            if wait > self.limits.longest_wait:
                raise InputError(f"{host} limits requests and asks for a wait of {wait:,.0f} s. Try again then.")
            if attempt < self.limits.attempts:
                if wait >= 5:
                    logging.getLogger("rumorfield").warning(f"{host} limits requests. Waiting {wait:.0f} s.")
                time.sleep(wait)
        raise InputError(problem)

    def _once(
        self, url: str, params: Mapping[str, str | int] | None, token: str | None
    ) -> tuple[httpx.Response, bytearray]:
        end, body = time.monotonic() + self.limits.seconds, bytearray()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with self._http.stream("GET", url, params=params, headers=headers) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > self.limits.response_bytes:
                    raise InputError(
                        f"{url} sends more than the limit of {self.limits.response_bytes:,} bytes. "
                        "Save the thread to a file and give that."
                    )
                if time.monotonic() > end:
                    raise httpx.ReadTimeout("timed out")
        return response, body


def _content(host: str, response: httpx.Response, body: bytearray) -> Any:
    if response.is_redirect:
        raise InputError(f"{host} redirects to {response.headers.get('location')}. Give the post's link there.")
    content = None
    with suppress(ValueError, RecursionError):
        content = json.loads(body)
    if not response.is_success:
        error = content.get("error") if isinstance(content, dict) else None
        raise Refused(host, response.status_code, str(error or response.reason_phrase)[:200])
    if content is None:
        raise InputError(f"{host} did not answer in JSON. Check that the link is to a Bluesky or Mastodon post.")
    return content


def _asked_wait(response: httpx.Response) -> float:
    """Seconds, by the server's own clock. Bluesky states the reset as epoch seconds, Mastodon as an ISO time."""
    headers, now = response.headers, time.time()
    with suppress(KeyError, ValueError, OverflowError):
        now = in_utc(parsedate_to_datetime(headers["date"])).timestamp()
    with suppress(ValueError, OverflowError):
        if after := headers.get("retry-after"):
            return float(after) if after.isdigit() else in_utc(parsedate_to_datetime(after)).timestamp() - now
        # The reset is sent with every response, but only a 429 means waiting for it.
        if response.status_code == 429 and (epoch := headers.get("ratelimit-reset")):
            return int(epoch) - now
        if response.status_code == 429 and (reset := iso_time(headers.get("x-ratelimit-reset"))):
            return reset.timestamp() - now
    return 0
