"""The command line."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest.speed.clock import report, report_job, run_command, timed_command
from loadtest.speed.readers import USER
from loadtest.speed.sites import write_sample

_IMPORTED = 1000


def write_library(sources: Sequence[Path], out: Path) -> Path:
    """Papers of every corpus without their ids, so that an import has to find each."""
    records = map(json.loads, write_sample(sources, _IMPORTED, out).read_text().splitlines())
    out.write_text("".join(json.dumps(record | {"id": ""}) + "\n" for record in records))
    return out


def time_reading(how: str, environment: Mapping[str, str], library: Path) -> None:
    run, timed = (partial(f, environment=environment) for f in (run_command, timed_command))
    found = run("search", "learning", "--json").splitlines()[0]
    for command in (
        ["recommend", "--user", USER],
        ["digest", "--user", USER, "--preview"],
        ["library", "--user", USER, "--format", "bibtex"],
        ["search", "parsing"],
        ["similar", json.loads(found)["id"]],
    ):
        report(f"nextpaper {command[0]}, {how}", timed(*command, repeats=3))
    report(f"nextpaper import, {how}", timed("import", library, "--user", "importer"))
    run("delete-user", "importer")


def time_backup(data: Path) -> None:
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "backup"
        report_job("nextpaper backup", "backup", file, "--data", data)
        report_job("nextpaper restore", "restore", file, "--data", scratch)
