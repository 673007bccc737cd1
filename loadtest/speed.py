"""Times each feature through each interface, beside its baseline, and prints the ratios.

    python -m loadtest.speed WORK_FOLDER PAPERS.jsonl.gz... [--pairs NEAR_DUPLICATES.jsonl.gz]

A corpus of each size is ingested into WORK_FOLDER once and kept. With --server and --page, a
running deployment (whose page serves the reader "speed") is timed instead. The ingest baseline
needs sentence-transformers.
"""

import argparse
import asyncio
import gc
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from random import Random
from shutil import copytree
from tempfile import TemporaryDirectory

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc
from threadpoolctl import threadpool_limits

from loadtest.harness import Server, Times, report, served, timed, timed_command, write_head
from nextpaper import limits
from nextpaper.api import Recommender
from nextpaper.papers import text_of
from nextpaper.settings import Settings
from nextpaper.training.papers import WholeCorpus
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.v1.paper_pb2 import Paper
from nextpaper.wiring import Parts, open_site
from nextpaper_model.arrays import largest
from nextpaper_model.bundle import Bundle
from nextpaper_model.ranking.peers import Peers

USER = "speed"
COMPARED_LIBRARY = 40
QUERIES = ["protein folding", "federated learning with privacy", "dark matter halos", "parsing"]


async def related(recommender: Recommender, size: int) -> list[str]:
    """A library on a few subjects, as real ones are."""
    ids: dict[str, None] = {}
    for query in QUERIES[:2]:
        found = await recommender.search(
            pb.SearchRequest(query=query, page_size=min(size // 2, 200))
        )
        ids |= dict.fromkeys(result.paper.id for result in found.results)
    rng = Random(0)
    while len(ids) < size:
        request = pb.FindSimilarRequest(paper_ids=[rng.choice(list(ids))], page_size=200)
        ids |= dict.fromkeys(r.paper.id for r in (await recommender.find_similar(request)).results)
    return list(ids)[:size]


async def give_library(recommender: Recommender, user: str, ids: Sequence[str]) -> None:
    for start in range(0, len(ids), limits.BATCH):
        entries = [pb.LibraryEntry(paper=Paper(id=id)) for id in ids[start : start + limits.BATCH]]
        await recommender.import_library(pb.ImportLibraryRequest(user_id=user, entries=entries))


class Reader:
    """Swaps one saved paper for another, so that the library changes but keeps its size."""

    def __init__(self, recommender: Recommender, library: Sequence[str]) -> None:
        self.recommender = recommender
        self._swaps = cycle([library[:2], library[1::-1]])
        self._library = library

    async def start(self) -> None:
        await self.recommender.delete_user(pb.DeleteUserRequest(user_id=USER))
        await give_library(self.recommender, USER, self._library[1:])

    async def save(self) -> None:
        for id, state in zip(next(self._swaps), (pb.STATE_SAVED, pb.STATE_FORGOTTEN), strict=True):
            request = pb.RecordFeedbackRequest(user_id=USER, paper_ids=[id], state=state)
            await self.recommender.record_feedback(request)

    async def recommend(self) -> None:
        reply = await self.recommender.recommend(pb.RecommendRequest(user_id=USER))
        if reply.degraded or not reply.personal:
            raise SystemExit(f"a miss: the reply was made without {list(reply.degraded)}")


async def time_server(server: Server, libraries: Sequence[int], peers: "Baselines | None") -> None:
    async with open_site(Settings.read(server=server.grpc)) as site:
        rpc = site.recommender
        papers = (await rpc.get_corpus_stats(pb.GetCorpusStatsRequest())).stats.papers
        for size in [*(n for n in libraries if n < papers / 2), COMPARED_LIBRARY]:
            reader = Reader(rpc, library := await related(rpc, size + 1))
            await reader.start()
            compared = size == COMPARED_LIBRARY
            ours = await timed(reader.recommend, 200 if compared else 15, reader.save)
            baseline = peers.logistic(library[1:]) if peers and compared else None
            report(f"gRPC Recommend after a save, {size:,} saved", ours, baseline, "logistic")
            if peers and compared:
                with threadpool_limits(1):
                    report("", ours, peers.logistic(library[1:]), "logistic on one thread")
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            check = health_pb2_grpc.HealthStub(channel).Check
            empty = await timed(lambda: check(health_pb2.HealthCheckRequest()), 500)
        report(
            "gRPC Recommend, unchanged", await timed(reader.recommend, 500), empty, "an empty call"
        )
        queries, ids = cycle(QUERIES), cycle(library)
        for name, call in {
            "RecordFeedback, twice": reader.save,
            "Search": lambda: rpc.search(pb.SearchRequest(query=next(queries))),
            "FindSimilar": lambda: rpc.find_similar(pb.FindSimilarRequest(paper_ids=[next(ids)])),
            "ListLibrary": lambda: rpc.list_library(pb.ListLibraryRequest(user_id=USER)),
            "GetProfile": lambda: rpc.get_profile(pb.GetProfileRequest(user_id=USER)),
        }.items():
            report(f"gRPC {name}", await timed(call, 20))
        async with httpx.AsyncClient(base_url=server.page, trust_env=False) as browser:

            async def visit(path: str) -> None:
                (await browser.get(path)).raise_for_status()

            for path in "/", "/search?q=parsing", "/library", "/profile":
                report(
                    f"page {path} after a save",
                    await timed(lambda p=path: visit(p), 15, reader.save),
                )


class Baselines:
    def __init__(self, corpus: WholeCorpus) -> None:
        self._corpus = corpus
        self._peers = Peers([text_of(record.paper) for record in corpus.records], corpus.vectors)

    def logistic(self, library: Sequence[str]) -> Times:
        """Fitting, scoring and picking ten, with the reduced vectors ready and no RPC."""
        seconds = []
        for _ in range(21):
            started = time.perf_counter()
            largest(self._peers.logistic(self._corpus.rows_of(library)), 10)
            seconds.append(time.perf_counter() - started)
        return Times(seconds[1:])


async def time_site(data: Path, libraries: Sequence[int]) -> None:
    async with Parts(Settings.read(data=data)) as parts:
        peers = Baselines(await WholeCorpus.read(parts.store.papers, parts.encoder))
    gc.freeze()  # Or collecting among the baseline's records would be timed as the server's.
    with served(data, USER) as server:
        await time_server(server, libraries, peers)
        print(f"the server's memory: {server.memory()}")
        through = timed_command("recommend", "--user", USER, "--server", server.grpc)
        report("nextpaper recommend --server", through)
    for command in (
        ["recommend", "--user", USER],
        ["library", "--user", USER],
        ["search", "parsing"],
    ):
        report(f"nextpaper {command[0]}, from cold", timed_command(*command, "--data", data))


async def time_crowd(data: Path, readers: int) -> None:
    """Readers of 25 papers each, in 200 circles of like interest."""
    crowd, rng = data.with_name(f"{data.name}-crowd"), Random(0)
    if not crowd.exists():
        async with Parts(Settings.read(data=copytree(data, crowd))) as parts:
            seeds = rng.sample(await related(parts.recommender, 1000), 200)
            requests = [pb.FindSimilarRequest(paper_ids=[id], page_size=200) for id in seeds]
            circles = [(await parts.recommender.find_similar(r)).results for r in requests]
            for number, circle in zip(range(readers), cycle(circles), strict=False):
                ids = [result.paper.id for result in rng.sample(list(circle), 25)]
                await give_library(parts.recommender, f"reader {number}", ids)
    with served(crowd, USER) as server:
        await time_server(server, [], None)
        print(f"the server's memory: {server.memory()}")


def time_ingest(sources: Sequence[Path], papers: int = 3000) -> None:
    from sentence_transformers import SentenceTransformer

    with TemporaryDirectory() as scratch:
        file = write_head(sources, papers, Path(scratch) / "papers.jsonl")
        ours = timed_command("ingest", file, "--data", scratch, repeats=1).median / papers
        records = [json.loads(line) for line in file.read_text().splitlines()[:: papers // 500]]
    name, _, revision = Bundle().encoder.partition("@")
    model, texts = (
        SentenceTransformer(name, revision=revision),
        [f"{r['title']}. {r['abstract']}" for r in records],
    )
    model.encode(texts[:32])
    started = time.perf_counter()
    model.encode(texts)
    theirs = (time.perf_counter() - started) / len(texts)
    report("nextpaper ingest, a paper", Times([ours]), Times([theirs]), "sentence-transformers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("papers", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="*", default=[2_000, 20_000, 210_000])
    parser.add_argument("--libraries", type=int, nargs="*", default=[5, 100, 5_000])
    parser.add_argument("--readers", type=int, default=50_000, help="on the middle size; 0 skips")
    parser.add_argument("--pairs", type=Path, help="also time the near-duplicate search")
    parser.add_argument("--no-models", action="store_true", help="skip ingest and DTC")
    parser.add_argument("--server", metavar="HOST:PORT")
    parser.add_argument("--page", metavar="URL", default="http://127.0.0.1:8080")
    args = parser.parse_args()
    if args.server:
        return asyncio.run(time_server(Server(args.server, args.page), args.libraries, None))

    report("nextpaper --help", timed_command("--help", repeats=9))
    args.work.mkdir(parents=True, exist_ok=True)
    for size in args.sizes:
        print(f"\n{size:,} papers")
        if not (data := args.work / str(size)).exists():
            file = write_head(args.papers, size, args.work / "papers.jsonl")
            report("nextpaper ingest", timed_command("ingest", file, "--data", data, repeats=1))
        asyncio.run(time_site(data, args.libraries))
    if args.readers and args.sizes:
        size = args.sizes[len(args.sizes) // 2]
        print(f"\n{size:,} papers and {args.readers:,} readers")
        asyncio.run(time_crowd(args.work / str(size), args.readers))
    if not args.no_models:
        time_ingest(args.papers)
        subprocess.run([sys.executable, "-m", "loadtest.dtc_speed", args.papers[0]], check=True)
    if args.pairs:
        module = "loadtest.near_duplicates"
        subprocess.run([sys.executable, "-m", module, args.pairs, *args.papers], check=True)
    return None


if __name__ == "__main__":
    main()
