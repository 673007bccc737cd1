"""Times each feature through each interface, beside its baseline, and prints the ratios.

    python -m loadtest.speed WORK_FOLDER PAPERS.jsonl.gz... [--pairs NEAR_DUPLICATES.jsonl.gz]

A corpus of each size is ingested into WORK_FOLDER once and kept. The ingest baseline needs
sentence-transformers.
"""

import argparse
import asyncio
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from loadtest.speed import commands, encoding, sites
from loadtest.speed.baselines import Baselines
from loadtest.speed.calls import time_calls
from loadtest.speed.clock import report, timed_command
from loadtest.speed.growth import time_growth

PARTS = ["machine", "cluster", "models", "growth"]


def time_machine(data: Path, libraries: Sequence[int], imported: Path) -> None:
    baselines = asyncio.run(Baselines.of(data))
    with sites.served(data) as server:
        asyncio.run(time_calls(server, libraries, baselines))
        print(f"the server's memory: {server.memory()}")
        commands.time_reading("--server", server.environment, imported)
    commands.time_reading("from cold", {"NEXTPAPER_DATA": str(data)}, imported)
    commands.time_backup(data)


def time_cluster(data: Path, libraries: Sequence[int], imported: Path) -> None:
    with sites.clustered(data) as server:
        asyncio.run(time_calls(server, libraries, None))
        commands.time_reading("--server", server.environment, imported)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("papers", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="*", default=[2_000, 20_000, 210_000])
    parser.add_argument("--libraries", type=int, nargs="*", default=[5, 100, 5_000])
    parser.add_argument("--readers", type=int, default=50_000, help="on the middle size; 0 skips")
    parser.add_argument("--pairs", type=Path, help="also time the near-duplicate search")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()

    report("nextpaper --help", timed_command("--help", repeats=9))
    args.work.mkdir(parents=True, exist_ok=True)
    imported = commands.write_library(args.papers, args.work / "library.jsonl")
    folders = [sites.ingested(args.work, args.papers, size) for size in args.sizes]
    runs = [(data, args.libraries) for data in folders]
    if args.readers and folders:
        runs.append((asyncio.run(sites.crowded(folders[len(folders) // 2], args.readers)), []))
    for part, time_site in ("machine", time_machine), ("cluster", time_cluster):
        for data, libraries in runs if part in args.only else []:
            print(f"\n{part}, {data.name}", flush=True)
            time_site(data, libraries, imported)
    if "models" in args.only:
        print()
        encoding.time_ingest(args.papers)
        encoding.report_ceilings()
        subprocess.run([sys.executable, "-m", "loadtest.dtc_speed", args.papers[0]], check=True)
    if "growth" in args.only:
        asyncio.run(time_growth(folders[-2:], args.papers))
    if args.pairs:
        module = "loadtest.near_duplicates"
        subprocess.run([sys.executable, "-m", module, args.pairs, *args.papers], check=True)


main()
