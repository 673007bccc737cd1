"""Taking times, and printing them."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

COMMAND = [sys.executable, "-m", "nextpaper"]


@dataclass(frozen=True)
class Times:
    seconds: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p99(self) -> float:
        return sorted(self.seconds)[int(0.99 * (len(self.seconds) - 1) + 0.5)]


def timed(call: Callable[[], object], repeats: int) -> Times:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return Times(seconds)


async def timed_call(
    call: Callable[[], Awaitable[object]],
    repeats: int,
    before: Callable[[], Awaitable[object]] | None = None,
) -> Times:
    """The first call warms up, and is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        if before:
            await before()
        started = time.perf_counter()
        await call()
        seconds.append(time.perf_counter() - started)
    return Times(seconds[1:])


def run_command(*arguments: object, environment: Mapping[str, str] | None = None) -> bytes:
    command, settings = [*COMMAND, *map(str, arguments)], {**os.environ, **(environment or {})}
    done = subprocess.run(command, env=settings, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return done.stdout


def timed_command(
    *arguments: object, repeats: int = 1, environment: Mapping[str, str] | None = None
) -> Times:
    return timed(lambda: run_command(*arguments, environment=environment), repeats)


def memory(pid: int, field: str) -> int:
    """In MiB, from Linux's status of the process. One that has ended holds none."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def report_job(what: str, *arguments: object, environment: Mapping[str, str] | None = None) -> None:
    """Runs a long command once, for its time and its peak memory."""
    command, settings = [*COMMAND, *map(str, arguments)], {**os.environ, **(environment or {})}
    started, peak = time.perf_counter(), 0
    with TemporaryFile("w+") as output:
        job = subprocess.Popen(command, env=settings, stdout=output, stderr=output)
        while job.poll() is None:
            peak = max(peak, memory(job.pid, "VmHWM"))
            time.sleep(0.02)
        if job.returncode:
            output.seek(0)
            raise SystemExit(output.read())
    report(f"{what} (at most {peak:,} MiB)", Times([time.perf_counter() - started]))


def report(what: str, ours: Times, baselines: Mapping[str, Times] | None = None) -> None:
    tail = f"  p99 {1000 * ours.p99:.1f}" if len(ours.seconds) >= 100 else ""
    print(f"{what:56}{1000 * ours.median:10.2f} ms{tail}", flush=True)
    for name, baseline in (baselines or {}).items():
        ratio = baseline.median / ours.median
        how = f"{ratio:.1f} times as fast as" if ratio >= 1 else f"{1 / ratio:.1f} times as slow as"
        print(f"    {how} {name} ({1000 * baseline.median:.2f} ms)", flush=True)
