"""A running server, over gRPC and through the page."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from urllib.parse import urlencode

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc

from loadtest.speed.baselines import Baselines
from loadtest.speed.clock import report, timed_call
from loadtest.speed.readers import QUERIES, USER, Reader
from loadtest.speed.sites import Server
from nextpaper.api import Recommender
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.wiring import open_site

_COMPARED_LIBRARY = 40


async def time_calls(server: Server, libraries: Sequence[int], baselines: Baselines | None) -> None:
    async with open_site(server.settings) as site:
        rpc = site.recommender
        papers = (await rpc.get_corpus_stats(pb.GetCorpusStatsRequest())).stats.papers
        for size in [_COMPARED_LIBRARY, *(n for n in libraries if n < papers / 2)][::-1]:
            compared = size == _COMPARED_LIBRARY
            reader, repeats = Reader(rpc, size), 200 if compared else 20
            await reader.start(repeats + 1)
            ours = await timed_call(reader.recommend, repeats, reader.save)
            theirs = baselines.times(reader.library) if baselines and compared else None
            report(f"gRPC Recommend after a save, {size:,} saved", ours, theirs)
        async with grpc.aio.insecure_channel(server.settings.server) as channel:
            check = health_pb2_grpc.HealthStub(channel).Check
            empty = await timed_call(lambda: check(health_pb2.HealthCheckRequest()), 500)
        unchanged = await timed_call(reader.recommend, 500)
        report("gRPC Recommend, unchanged", unchanged, {"an empty call": empty})
        await _time_other_calls(rpc, reader)
        await _time_pages(rpc, reader, server.page)


async def _time_other_calls(rpc: Recommender, reader: Reader) -> None:
    queries, ids = cycle(QUERIES), cycle(reader.library)
    for name, call in {
        "RecordFeedback, twice": reader.save,
        "Search": lambda: rpc.search(pb.SearchRequest(query=next(queries))),
        "FindSimilar": lambda: rpc.find_similar(pb.FindSimilarRequest(paper_ids=[next(ids)])),
        "GetPaper": lambda: rpc.get_paper(pb.GetPaperRequest(paper_id=next(ids))),
        "ListLibrary": lambda: rpc.list_library(pb.ListLibraryRequest(user_id=USER)),
        "GetProfile": lambda: rpc.get_profile(pb.GetProfileRequest(user_id=USER)),
    }.items():
        report(f"gRPC {name}", await timed_call(call, 20))
    digest = partial(rpc.get_digest, pb.GetDigestRequest(user_id=USER))
    report("gRPC GetDigest after a save", await timed_call(digest, 20, reader.save))


async def _time_pages(rpc: Recommender, reader: Reader, address: str) -> None:
    await rpc.create_feed(pb.CreateFeedRequest(user_id=USER))
    async with httpx.AsyncClient(base_url=address, trust_env=False) as browser:

        async def visit(path: str) -> None:
            (await browser.get(path)).raise_for_status()

        atom = re.findall(r"/atom/[\w/-]+", (await browser.get("/profile")).text)[0]
        for name, path in {
            "feed": "/",
            "search": "/search?q=parsing",
            "paper": f"/paper?{urlencode({'id': reader.library[0]})}",
            "library": "/library",
            "profile": "/profile",
            "Atom feed": atom,
        }.items():
            times = await timed_call(partial(visit, path), 15, reader.save)
            report(f"page after a save: {name}", times)
