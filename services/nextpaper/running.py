"""A server's life: warm up, listen, keep house, drain."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from nextpaper import metrics, upkeep
from nextpaper.errors import Unavailable
from nextpaper.roles import Role
from nextpaper.rpc.exporter import exporting
from nextpaper.v1.inference_pb2 import MatchRequest
from nextpaper.wiring import Parts

log = logging.getLogger(__name__)


@asynccontextmanager
async def running(
    parts: Parts, role: Role, web_port: int | None = None
) -> AsyncIterator[dict[str, str]]:
    """Yields what it serves, and where."""
    settings, places = parts.settings, {}
    async with AsyncExitStack() as stack:
        listening = parts.serving(role)
        exporter = exporting(settings.metrics_host, settings.metrics_port, settings.metrics_token)
        metrics_url = stack.enter_context(exporter)
        await _warm_up(parts, role)
        places["gRPC"] = await stack.enter_async_context(listening)
        if role is Role.GATEWAY:
            from nextpaper.web.server import serving

            page = serving(parts.recommender, web_port)
            places["Web page"] = await stack.enter_async_context(page)
        chores = parts.store_chores(role)
        if parts.holds_corpus(role):
            chores += [
                (15, partial(upkeep.measure_corpus, parts.corpus)),
                (60, partial(upkeep.finish_waiting_papers, parts.corpus, parts.encoder)),
            ]
        for seconds, chore in chores:
            task = asyncio.create_task(upkeep.every(seconds, chore))
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
        yield places | {"Metrics": metrics_url}


async def _warm_up(parts: Parts, role: Role) -> None:
    """Loads now what the first request would have to, waiting for the store if need be."""
    for attempt in itertools.count():
        try:
            await parts.probe(role)
            if role is Role.GATEWAY:
                await parts.recommender.recommending.community.catch_up()
            break
        except Unavailable as error:
            if attempt % 30 == 0:
                log.warning("waiting to start: %s", error)
            await asyncio.sleep(1)
    if role is Role.GATEWAY:
        metrics.MODEL.labels(parts.bundle.name).set(1)
        text = MatchRequest.Text(title="Warming up")
        with suppress(Unavailable):
            await parts.matcher.match(MatchRequest(texts=[text], pairs=[MatchRequest.Pair()]))
