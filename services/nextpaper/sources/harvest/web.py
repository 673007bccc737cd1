"""Requests to the services: paced, retried, and with errors that hold no secret."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import quote_plus

import httpx

from nextpaper.errors import FailedPrecondition, InvalidArgument, Unavailable
from nextpaper.settings import HarvestSettings

# httpx logs each URL, and OpenAlex's hold the key.
logging.getLogger("httpx").setLevel(logging.WARNING)

_BACKOFF_SECONDS = (2, 6, 18, 54)
_LONGEST_WAIT_SECONDS = 900
_REPLY_BYTES = 256 << 20
_TIMEOUT = httpx.Timeout(300, connect=20)  # arXiv can think for minutes

Parsed = TypeVar("Parsed")


class Garbled(Exception):
    """The reply is not what the protocol promises; the next one may be."""


class Web:
    def __init__(
        self,
        settings: HarvestSettings,
        tell: Callable[[str], None],
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self.settings = settings
        self._tell, self._sleep = tell, sleep
        self._last_reply: dict[str, float] = {}
        self._refusals: dict[str, Unavailable | FailedPrecondition] = {}
        self._client = httpx.AsyncClient(
            headers={"User-Agent": f"nextpaper/{version('nextpaper')}"},
            follow_redirects=True,
            timeout=_TIMEOUT,
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def get(
        self,
        url: str,
        parameters: Mapping[str, str],
        parse: Callable[[bytes, date], Parsed],
        pause: float,
        busy: tuple[int, ...] = (),
    ) -> Parsed:
        """`parse` gets the body and the server's date. `busy` adds statuses that mean "later"."""
        if url in self._refusals:  # a service that said no is left alone for the rest of the run
            raise self._refusals[url]
        try:
            return await self._retry(url, parameters, parse, pause, (408, 429, *busy))
        except (Unavailable, FailedPrecondition) as error:
            self._refusals[url] = error
            raise

    async def _retry(
        self,
        url: str,
        parameters: Mapping[str, str],
        parse: Callable[[bytes, date], Parsed],
        pause: float,
        busy: tuple[int, ...],
    ) -> Parsed:
        backoffs = iter(_BACKOFF_SECONDS)
        wait = self._last_reply.get(url, -math.inf) + pause - time.monotonic()
        while True:
            await self._sleep(max(wait, 0))
            asked = 0.0
            try:
                reply, body = await self._fetch(url, parameters)
                if reply.is_success:
                    return parse(body, _moment(reply.headers.get("Date", "")).date())
                cause = f"HTTP {reply.status_code}: {self._excerpt(body) or reply.reason_phrase}"
                if reply.status_code == httpx.codes.BAD_REQUEST:
                    raise InvalidArgument(cause)
                if not reply.is_server_error and reply.status_code not in busy:
                    raise FailedPrecondition(cause)
                asked = _seconds_asked(reply.headers)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                raise FailedPrecondition(f"{url!r} is not a URL") from None
            except httpx.RequestError as error:
                cause = f"no reply: {self._excerpt(str(error).encode()) or type(error).__name__}"
                if isinstance(error, httpx.ConnectError) and url not in self._last_reply:
                    raise Unavailable(cause) from None
            except Garbled as error:
                cause = str(error)
            if asked > _LONGEST_WAIT_SECONDS:
                raise Unavailable(f"{cause}; try again in {math.ceil(asked / 60):,} minutes")
            if (backoff := next(backoffs, None)) is None:
                raise Unavailable(cause)
            wait = max(asked, backoff, pause)
            self._tell(f"{cause}; trying again in {wait:.0f} s")

    async def _fetch(self, url: str, parameters: Mapping[str, str]) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        async with self._client.stream("GET", url, params=parameters) as reply:
            try:
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > _REPLY_BYTES:
                        raise Unavailable(f"the reply is over the limit of {_REPLY_BYTES:,} bytes")
            finally:
                self._last_reply[url] = time.monotonic()
        return reply, bytes(body)

    def _excerpt(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        if key := self.settings.openalex_api_key.get_secret_value():
            text = text.replace(key, "[key]").replace(quote_plus(key), "[key]")
        return "" if text.lstrip().startswith("<") else " ".join(text.split())[:300]


def _seconds_asked(headers: httpx.Headers) -> float:
    """By Retry-After, in seconds or as a date, or by the reset of OpenAlex's spent daily budget."""
    spent = headers.get("X-RateLimit-Remaining") == "0"
    asked: str = headers.get("Retry-After") or (headers.get("X-RateLimit-Reset", "") * spent)
    if not asked or asked.isdecimal():
        return float(asked[:9] or 0)
    return (_moment(asked) - _moment(headers.get("Date", ""))).total_seconds()


def _moment(http_date: str) -> datetime:
    try:
        return parsedate_to_datetime(http_date).replace(tzinfo=UTC)
    except ValueError:
        return datetime.now(UTC)
