"""Whether a paper costs more to ingest as the corpus grows.

Whole ingests are too long to compare, since a shared machine's speed drifts between them.
"""

import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

from loadtest.speed.clock import Times, report
from loadtest.speed.sites import served, write_sample
from nextpaper.sources.files import read
from nextpaper.sources.items import Found
from nextpaper.sources.sending import ToCorpus
from nextpaper.v1.admin_pb2 import IngestPapersRequest, RemovePapersRequest
from nextpaper.wiring import open_site

_BATCHES = 20


async def time_growth(folders: Sequence[Path], sources: Sequence[Path]) -> None:
    """A copy of each corpus loses the same papers, and takes them again, turn and turn about."""
    size = ToCorpus.batch_size
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        file = write_sample(sources, _BATCHES * size, scratch / "papers.jsonl")
        papers = [item.paper for item in read(file) if isinstance(item, Found)]
        batches = [papers[start : start + size] for start in range(0, len(papers), size)]
        admins = {}
        for data in folders:
            server = stack.enter_context(served(copytree(data, scratch / data.name)))
            admins[data] = (await stack.enter_async_context(open_site(server.settings))).admin
            for batch in batches:
                ids = [paper.id for paper in batch]
                await admins[data].remove_papers(RemovePapersRequest(paper_ids=ids))
        seconds = dict.fromkeys(folders, 0.0)
        for batch in batches:
            for data, admin in admins.items():
                started = time.perf_counter()
                await admin.ingest_papers(IngestPapersRequest(papers=batch))
                seconds[data] += time.perf_counter() - started
    for data in folders:
        report(f"gRPC IngestPapers, a paper, {data.name}", Times([seconds[data] / len(papers)]))
