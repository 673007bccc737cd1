"""Load on a running gateway, over gRPC. Each Locust user makes one call a second.

    locust -f loadtest/locustfile.py --headless --users 10 --spawn-rate 10 --run-time 1m

The gateway and its token come from NEXTPAPER_SERVER and NEXTPAPER_FRONTEND_TOKEN. The run makes
its own readers from the corpus, checks at the end that none of their saves is lost, and deletes
them. It exits with 1 if a threshold is passed.
"""

import json
import logging
import random
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from grpc.experimental.gevent import init_gevent
from locust import User, events, task
from locust.env import Environment
from locust.runners import MasterRunner, WorkerRunner

from nextpaper.rpc.client import channel_options
from nextpaper.settings import Settings
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.v1.paper_pb2 import Paper
from nextpaper.v1.recommender_pb2_grpc import RecommenderStub

init_gevent()

LIBRARY_SIZE = 15
SETUP_SECONDS = 60


@dataclass
class Reader:
    user_id: str
    saved: set[str]  # as acknowledged
    shown: list[Paper] = field(default_factory=list)
    changed: bool = True


class Run:
    def __init__(self, environment: Environment) -> None:
        settings = Settings.read()
        address, options = environment.host or settings.server, channel_options(spread=True)
        address = address or f"127.0.0.1:{settings.port}"
        if settings.tls_authority:
            credentials = grpc.ssl_channel_credentials(settings.tls_authority.read_bytes())
            self.stub = RecommenderStub(grpc.secure_channel(address, credentials, options))
        else:
            self.stub = RecommenderStub(grpc.insecure_channel(address, options))
        self.metadata = [("authorization", f"Bearer {settings.frontend_token}")]
        self.options: Any = environment.parsed_options
        self.readers: list[Reader] = []
        self.queries: list[str] = []
        self.trace = self.options.trace and Path(self.options.trace).open("w", buffering=1)  # noqa: SIM115

    def call(self, rpc: str, request: Any, seconds: float = SETUP_SECONDS) -> Any:
        return getattr(self.stub, rpc)(request, timeout=seconds, metadata=self.metadata)

    def measure(self, rpc: str, request: Any, kind: str = "") -> Any:
        """The reply, or None. A degraded reply is counted under a name of its own."""
        started, reply, code = time.time(), None, "OK"
        try:
            reply = self.call(rpc, request, self.options.deadline)
        except grpc.RpcError as error:
            code = error.code().name
        seconds = time.time() - started
        kind = "degraded" if getattr(reply, "degraded", None) else kind
        events.request.fire(
            request_type=rpc,
            name=kind or "all",
            response_time=1000 * seconds,
            response_length=reply.ByteSize() if reply else 0,
            exception=None if code == "OK" else Exception(code),
        )
        if self.trace:
            line = {"time": started, "seconds": seconds, "rpc": rpc, "kind": kind, "code": code}
            print(json.dumps(line), file=self.trace)
        return reply

    def make_readers(self) -> None:
        """Each has papers on one subject, and a draft that the corpus lacks."""
        prefix = f"loadtest-{secrets.token_hex(4)}"
        recent = self.call("Recommend", pb.RecommendRequest(user_id=prefix, page_size=200)).results
        if not recent:
            raise ValueError("the corpus is empty")
        self.queries = [" ".join(result.paper.title.split()[:5]) for result in recent]
        for number in range(self.options.readers):
            seed = pb.FindSimilarRequest(paper_ids=[random.choice(recent).paper.id])
            seed.page_size = LIBRARY_SIZE
            ids = [result.paper.id for result in self.call("FindSimilar", seed).results]
            request = pb.ImportLibraryRequest(user_id=f"{prefix}-{number}")
            for id in ids:
                request.entries.add().paper.id = id
            request.entries.add().paper.title = f"Unfinished notes, draft {prefix}"
            self.readers.append(Reader(request.user_id, set(ids)))
            self.call("ImportLibrary", request)

    def lost_saves(self) -> int:
        requests = [
            pb.GetPaperRequest(user_id=reader.user_id, paper_id=id)
            for reader in self.readers
            for id in reader.saved
        ]
        return sum(self.call("GetPaper", request).state != pb.STATE_SAVED for request in requests)

    def delete_readers(self) -> None:
        for reader in self.readers:
            self.call("DeleteUser", pb.DeleteUserRequest(user_id=reader.user_id))


run: Run


class Visitor(User):
    def on_start(self) -> None:
        self.second = time.time()
        time.sleep(random.random())

    def wait_time(self) -> float:
        """Until a random moment of the next second. Locust's own pacing has all call at once."""
        self.second = max(self.second + 1, time.time() - 1)
        return max(0, self.second + random.random() - time.time())

    @task(11)
    def front_page(self) -> None:
        reader = random.choice(run.readers)
        kind, reader.changed = "uncached" if reader.changed else "cached", False
        reply = run.measure("Recommend", pb.RecommendRequest(user_id=reader.user_id), kind)
        if reply:
            reader.shown = [result.paper for result in reply.results]
        if kind == "uncached" and (not reply or reply.degraded):
            reader.changed = True

    @task(3)
    def filtered_page(self) -> None:
        request = pb.RecommendRequest(user_id=random.choice(run.readers).user_id)
        request.filter.published_since.seconds = random.randrange(10**8)
        run.measure("Recommend", request, "uncached")

    @task(3)
    def feedback(self) -> None:
        reader = random.choice(run.readers)
        paper = reader.shown.pop() if reader.shown else Paper(id=min(reader.saved))
        # By its title, so that two visitors never save and dismiss the same work.
        id, saves = paper.id, paper.id in reader.saved or len(paper.title) % 4 > 0
        state = pb.STATE_SAVED if saves else pb.STATE_DISMISSED
        request = pb.RecordFeedbackRequest(user_id=reader.user_id, paper_ids=[id], state=state)
        if run.measure("RecordFeedback", request) is not None:
            reader.changed = True
            if saves:
                reader.saved.add(id)

    @task(3)
    def search(self) -> None:
        run.measure("Search", pb.SearchRequest(query=random.choice(run.queries)))


@events.init_command_line_parser.add_listener
def add_options(parser: Any) -> None:
    parser.add_argument("--readers", type=int, default=30, help="Readers to make.")
    parser.add_argument("--deadline", type=float, default=1, help="Seconds for each call.")
    parser.add_argument("--max-p99", type=float, default=1000, help="Milliseconds.")
    parser.add_argument("--max-failed", type=float, default=0.01, help="A share of all calls.")
    parser.add_argument("--max-degraded", type=float, default=0.01, help="A share of all calls.")
    parser.add_argument("--trace", default="", help="A file for one JSON line a call.")


@events.test_start.add_listener
def prepare(environment: Environment, **_: object) -> None:
    global run
    if not isinstance(environment.runner, MasterRunner):
        run = Run(environment)
        try:
            run.make_readers()
        except (grpc.RpcError, ValueError) as error:
            raise SystemExit(f"cannot make readers: {error}") from None


@events.test_stop.add_listener
def clear_up(environment: Environment, **_: object) -> None:
    if not isinstance(environment.runner, MasterRunner):
        lost = run.lost_saves()
        logging.info("%d of %d saves are lost", lost, sum(len(r.saved) for r in run.readers))
        if lost:
            environment.stats.log_error("ListLibrary", "lost saves", Exception(lost))
        run.delete_readers()


@events.quitting.add_listener
def judge(environment: Environment, **_: object) -> None:
    if isinstance(environment.runner, WorkerRunner):
        return
    options: Any = environment.parsed_options
    stats, total = environment.stats, environment.stats.total
    degraded = sum(each.num_requests for each in stats.entries.values() if each.name == "degraded")
    faults = {
        "no call was made": not total.num_requests,
        "saves were lost": any(error.name == "lost saves" for error in stats.errors.values()),
        "too many calls failed": total.fail_ratio > options.max_failed,
        "too many replies were degraded": degraded > options.max_degraded * total.num_requests,
        "p99 is too high": total.get_response_time_percentile(0.99) > options.max_p99,
    }
    for fault in filter(faults.get, faults):
        logging.error(fault)
    environment.process_exit_code = int(any(faults.values()))
