"""Runs the page on the caller's event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from nextpaper import api
from nextpaper.errors import FailedPrecondition
from nextpaper.rpc.access import bracketed
from nextpaper.settings import WebSettings
from nextpaper.web.app import create_app

_GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the process, which runs other servers too."""
        yield


@asynccontextmanager
async def serving(recommender: api.Recommender, port: int | None = None) -> AsyncIterator[str]:
    """Yields the page's URL, and lets running requests finish on the way out."""
    settings = WebSettings.read(port=port)
    config = uvicorn.Config(
        create_app(recommender, settings),
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_config=None,
        access_log=False,  # it would hold queries and the secrets of Atom feeds
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with _listen(settings.host, settings.port) as listener:
        server = _Server(config)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://{bracketed(settings.host)}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await running


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise FailedPrecondition(
            f"the page cannot listen on {host}:{port} ({cause}); choose another with --web-port"
        ) from None
    # asyncio sets this only on sockets of its own; without it a small page waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
