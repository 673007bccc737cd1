"""The sites that are timed: their data folders, and their servers."""

import gzip
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random
from shutil import copytree
from tempfile import TemporaryDirectory

from loadtest.speed.clock import COMMAND, memory, report_job, run_command
from loadtest.speed.readers import USER, give_library, related
from nextpaper.settings import Settings
from nextpaper.v1.recommender_pb2 import FindSimilarRequest
from nextpaper.wiring import Parts


@dataclass(frozen=True)
class Server:
    environment: dict[str, str]  # what points a command at it
    page: str
    pid: int | None = None

    @property
    def settings(self) -> Settings:
        given = self.environment.items()
        return Settings.read(**{name.removeprefix("NEXTPAPER_").lower(): v for name, v in given})

    def memory(self) -> str:
        assert self.pid
        return f"{memory(self.pid, 'VmRSS'):,} MiB, at most {memory(self.pid, 'VmHWM'):,}"


def write_sample(sources: Sequence[Path], count: int, out: Path) -> Path:
    """Random lines of gzipped files, in their order. A larger sample holds every smaller one."""
    lines = list(chain.from_iterable(map(gzip.open, sources)))
    drawn = Random(0).sample(range(len(lines)), len(lines))[:count]
    with out.open("wb") as file:
        file.writelines(lines[number] for number in sorted(drawn))
    return out


def ingested(work: Path, sources: Sequence[Path], size: int) -> Path:
    if not (data := work / f"{size}-papers").exists():
        with TemporaryDirectory() as scratch:
            file = write_sample(sources, size, Path(scratch) / "papers.jsonl")
            report_job(f"nextpaper ingest, {size:,}", "ingest", file, "--data", data)
    return data


async def crowded(data: Path, readers: int) -> Path:
    """A copy with readers of 25 papers each, in 200 circles of like interest."""
    crowd, rng = data.with_name(f"{data.name}-{readers}-readers"), Random(0)
    if not crowd.exists():
        async with Parts(Settings.read(data=copytree(data, crowd))) as parts:
            seeds = rng.sample(await related(parts.recommender, 1000), 200)
            requests = [FindSimilarRequest(paper_ids=[id], page_size=200) for id in seeds]
            circles = [(await parts.recommender.find_similar(r)).results for r in requests]
            for number, circle in zip(range(readers), cycle(circles), strict=False):
                ids = [result.paper.id for result in rng.sample(list(circle), 25)]
                await give_library(parts.recommender, f"reader {number}", ids)
    return crowd


@contextmanager
def served(data: Path) -> Iterator[Server]:
    command = [*COMMAND, "serve", "--data", str(data), "--port", "0", "--web-port", "0"]
    settings = os.environ | {"NEXTPAPER_WEB_READER": USER, "NEXTPAPER_METRICS_PORT": "0"}
    with subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            places = dict(line.strip().split(" on ") for line in islice(process.stderr, 2))
            yield Server({"NEXTPAPER_SERVER": places["gRPC"]}, places["Web page"], process.pid)
        finally:
            process.terminate()


@contextmanager
def clustered(data: Path) -> Iterator[Server]:
    """A cluster on this machine, restored from the data folder."""
    from deploy.local.cluster import Cluster

    # Not in the work folder, which the search server's user may be unable to enter.
    with (
        TemporaryDirectory(prefix="nextpaper-speed-", dir="/tmp") as scratch,
        Cluster(Path(scratch), {}, {"web_reader": USER}) as cluster,
    ):
        run_command("backup", backup := cluster.folder / "backup", "--data", data)
        cluster.start()
        environment = cluster.client_environment()
        report_job("nextpaper restore", "restore", backup, environment=environment)
        yield Server(environment, f"http://127.0.0.1:{cluster.services['gateway-1'].web_port}")
